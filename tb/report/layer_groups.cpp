#include "tb/report/layer_groups.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <string_view>
#include <utility>

#include "tb/report/markup.h"

namespace systole {
namespace {

/// For each layer, the first of the decode steps that does its work, or else itself.
std::vector<size_t> first_namesakes(const std::vector<LayerProfile>& layers) {
  std::map<std::pair<std::string_view, size_t>, size_t> first;
  std::map<std::string_view, size_t> seen_in_step;
  std::vector<size_t> namesakes(layers.size());
  for (size_t i = 0; i < layers.size(); ++i) {
    const Layer& layer = layers[i].layer;
    namesakes[i] = i;
    if (layer.step == 0) continue;
    if (i > 0 && layer.step != layers[i - 1].layer.step) seen_in_step.clear();
    namesakes[i] = first.try_emplace({layer.name, seen_in_step[layer.name]++}, i).first->second;
  }
  return namesakes;
}

/// Each layer joins the group of the earlier one that `leaders` names, or begins one.
std::vector<LayerGroup> grouped_by(const std::vector<size_t>& leaders, const RunResult& result) {
  std::vector<LayerGroup> groups;
  std::vector<size_t> group_of(leaders.size());
  for (size_t i = 0; i < leaders.size(); ++i) {
    group_of[i] = leaders[i] == i ? groups.size() : group_of[leaders[i]];
    if (leaders[i] == i) groups.push_back({i});
    LayerGroup& group = groups[group_of[i]];
    group.times += result.layers[i].steps;
    group.counters += result.layers[i].counters;
    if (!result.verdicts.empty() && result.verdicts[i].mismatches > 0) group.is_wrong = true;
    group.clipped = std::max(group.clipped, result.layers[i].clipped_share().value_or(0));
    if (const std::optional<LayerError> error = result.error_of(i)) {
      LayerError& sum = group.error ? *group.error : group.error.emplace();
      sum.built_up += error->built_up;
      sum.own += error->own;
    }
  }
  return groups;
}

}  // namespace

std::vector<LayerGroup> group_steps(const RunResult& result) {
  return grouped_by(first_namesakes(result.layers), result);
}

std::vector<LayerGroup> group_steps_and_repeats(const RunResult& result) {
  std::vector<size_t> leaders = first_namesakes(result.layers);
  for (size_t i = 0; i < leaders.size(); ++i) {
    if (leaders[i] == i) leaders[i] = result.layers[i].repeats.value_or(i);
  }
  return grouped_by(leaders, result);
}

bool any_clips(const RunResult& result) {
  return std::ranges::any_of(result.layers,
                             [](const LayerProfile& layer) { return layer.clipped_share() > 0; });
}

std::string clipped_text(const LayerGroup& group) {
  return group.clipped > 0 ? figure(100 * group.clipped) + '%' : "";
}

std::string label_of(const LayerGroup& group, const RunResult& result) {
  const LayerProfile& first = result.layers[group.index];
  return fmt::format("{}{}{}{}", first.layer.step > 0 ? "decode: " : "",
                     shortened(first.layer.name),
                     group.times > 1 ? fmt::format(" ×{}", group.times) : "",
                     first.extrapolated_macs > 0 ? " (extrapolated)" : "");
}

}  // namespace systole
