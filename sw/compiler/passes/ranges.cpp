#include "sw/compiler/passes/ranges.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "sc_models/base/text.h"
#include "sw/compiler/attention_plan.h"
#include "sw/compiler/passes/uses.h"
#include "sw/ir/seeding.h"

namespace systole {
namespace {

uint64_t products_in_a_sum(const Node& node) {
  if (attention_of(node) != nullptr) return std::max(node.inputs[0].shape.back(), kStepKeys);
  return sum_length(node);
}

std::vector<double> seeded_ranges(Schedule& schedule) {
  Graph& graph = schedule.graph;
  graph.nodes.insert(graph.nodes.begin(), schedule.preparation.begin(), schedule.preparation.end());
  std::vector<double> ranges = expected_ranges(graph);
  graph.nodes.erase(graph.nodes.begin(), graph.nodes.begin() + std::ssize(schedule.preparation));
  return ranges;
}

/// Other sizes of input may need other copies, and those pass on the range of their output.
std::vector<double> calibrated_ranges(const Graph& graph, const Calibration& calibration) {
  const std::vector<std::string> keys = calibration_keys(graph);
  std::vector<double> ranges(graph.tensors.size());
  for (size_t i = graph.nodes.size(); i-- > 0;) {
    const Node& node = graph.nodes[i];
    const auto found = calibration.find(keys[i]);
    if (found == calibration.end() && uses_matrix_unit(node)) {
      throw InputError(fmt::format("--calibrate: with those inputs the network has no layer {}",
                                   in_quotes(node.label.name)));
    }
    for (size_t input = 0; input < node.inputs.size(); ++input) {
      const bool is_known = found != calibration.end() && input < found->second.size();
      double& range = ranges[node.inputs[input].tensor];
      range = std::max(range, is_known ? found->second[input] : ranges[node.output.tensor]);
    }
  }
  return ranges;
}

}  // namespace

double top_of(DType format) {
  const double largest = info(format).largest;
  return format == DType::e5m2 ? largest / 16 : largest;
}

float scale_for(double range, double top) {
  const auto scale = static_cast<float>(range / top);
  return std::isnormal(scale) ? scale : 1;
}

Tops tops_of(const Node& node, bool has_groups) {
  const auto [operands, weights] = node.label.types.value();
  has_groups |= finish_of(node) != nullptr && finish_of(node)->group != 0;
  Tops tops{top_of(operands), top_of(has_groups && needs_scale(operands) ? operands : weights)};
  if (info(operands).is_float) return tops;
  const double room = info(DType::int32).largest / static_cast<double>(products_in_a_sum(node));
  tops.b = std::min(tops.b, std::floor(std::sqrt(room)));
  tops.a = std::min(tops.a, std::floor(room / tops.b));
  return tops;
}

std::vector<std::string> calibration_keys(const Graph& graph) {
  std::map<std::pair<uint64_t, std::string>, size_t> counts;
  std::vector<std::string> keys;
  keys.reserve(graph.nodes.size());
  for (const Node& node : graph.nodes) {
    const std::string kind = fmt::format("{} {:d} {}", node.op.index(),
                                         function_of(node) == Function::copy, node.label.name);
    keys.push_back(fmt::format("{} {}", counts[{node.label.step, kind}]++, kind));
  }
  return keys;
}

std::vector<double> ranges_of(Schedule& schedule, const Calibration& calibration) {
  return calibration.empty() ? seeded_ranges(schedule)
                             : calibrated_ranges(schedule.graph, calibration);
}

}  // namespace systole
