#include "tb/report/accuracy_report.h"

#include <fmt/format.h>

#include <algorithm>
#include <functional>

#include "sc_models/base/text.h"

namespace systole {
namespace {

constexpr size_t kMostNamed = 4;
constexpr const char* kNotFinite = "not finite";

std::string describe_error(const RunResult& result, const Deviation& error) {
  const std::string what = result.workload.generates() ? "the tokens' scores" : "the outputs";
  if (error.relative_error() == 0) return what + " equal the FP64 interpreter's";
  if (error.relative_error() == kWorstFigure) return "the error of " + what + " is not finite";
  return fmt::format("{} are {} of their norm from the FP64 interpreter's: an SQNR of {}", what,
                     error_share(error), decibels(error));
}

/// Empty unless there are several, since one that is small would be lost in the norm of all.
std::string describe_worst_output(const RunResult& result, const Accuracy& accuracy) {
  const auto error_in = [](const std::optional<Deviation>& output) {
    return output ? output->relative_error() : 0;
  };
  if (std::ranges::count_if(accuracy.outputs, error_in) < 2) return "";
  const auto worst = std::ranges::max_element(accuracy.outputs, {}, error_in);
  return fmt::format("the worst is {}, at {}",
                     printable(result.outputs[worst - accuracy.outputs.begin()].name),
                     error_share(worst->value()));
}

std::string describe_noisiest(const RunResult& result) {
  std::vector<std::string> items;
  for (const LayerGroup& group : noisiest(group_steps(result), kMostNamed)) {
    const Layer& layer = result.layers[group.index].layer;
    items.push_back(fmt::format("{}{} ({})", printable(layer.name),
                                layer.step > 0 ? " in decode" : "",
                                decibels(group.error.value().own)));
  }
  return fmt::format("{}", fmt::join(items, ", "));
}

}  // namespace

std::string decibels(const Deviation& error) {
  if (error.values == 0) return "";
  if (error.sqnr_db() == kExactDb) return "exact";
  return error.sqnr_db() == -kExactDb ? kNotFinite : fmt::format("{:.1f} dB", error.sqnr_db());
}

std::string error_share(const Deviation& error) {
  const double share = error.relative_error();
  if (share == kWorstFigure) return kNotFinite;
  return share < 1 ? fmt::format("{:.3g}%", 100 * share) : fmt::format("{:.0f}%", 100 * share);
}

std::string perplexity_text(double perplexity) {
  return perplexity == kWorstFigure ? kNotFinite : fmt::format("{:.2f}", perplexity);
}

std::string fine_percent(double share) { return fmt::format("{:.2f}%", 100 * share); }

double own_error_of(const LayerGroup& group) {
  return group.error && group.error->own.values > 0 ? group.error->own.relative_error() : 0;
}

std::vector<LayerGroup> noisiest(std::vector<LayerGroup> groups, size_t most) {
  std::erase_if(groups, [](const LayerGroup& group) { return own_error_of(group) == 0; });
  std::ranges::stable_sort(groups, std::greater(), own_error_of);
  groups.resize(std::min(groups.size(), most));
  return groups;
}

std::vector<Row> accuracy_rows(const RunResult& result) {
  if (!result.accuracy) return {};
  const Accuracy& accuracy = *result.accuracy;
  std::vector<Row> rows{{"accuracy", describe_error(result, accuracy.error)}};
  if (const std::string worst = describe_worst_output(result, accuracy); !worst.empty())
    rows.push_back({"", worst});
  if (accuracy.agreement) {
    rows.push_back({"agreement",
                    fmt::format("{} of the {} are the interpreter's", percent(*accuracy.agreement),
                                result.workload.generation ? "tokens" : "integers")});
  }
  if (const std::optional<Grades>& top1 = accuracy.top1) {
    rows.push_back({"top-1", fmt::format("{}, against {} in FP64", fine_percent(top1->device),
                                         fine_percent(top1->reference))});
  }
  if (const std::optional<Grades>& perplexity = accuracy.perplexity) {
    rows.push_back(
        {"perplexity", fmt::format("{}, against {} in FP64", perplexity_text(perplexity->device),
                                   perplexity_text(perplexity->reference))});
    if (std::max(perplexity->device, perplexity->reference) < kWorstFigure) {
      rows.back().back() +=
          fmt::format(": {:+.2f}%", 100 * (perplexity->device / perplexity->reference - 1));
    }
  }
  if (const std::string layers = describe_noisiest(result);
      !layers.empty() && result.layers.size() > 1)
    rows.push_back({"noisiest", layers});
  return rows;
}

}  // namespace systole
