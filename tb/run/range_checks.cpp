#include "tb/run/range_checks.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "sc_models/base/text.h"

namespace systole {
namespace {

/// Static scales are meant to clip a rare value. Less than this goes into the results alone.
constexpr double kLeastClippedToWarn = 1e-3;

std::string way_out_of_overflow(const Precision& precision) {
  if (precision.stream_dtype() != DType::fp16) return "";
  const std::string narrow = needs_scale(precision.dtype)
                                 ? fmt::format(" --layer-dtype '*={}'", info(precision.dtype).name)
                                 : "";
  return fmt::format("; where a layer passes 65504, --dtype bf16{} has the range of FP32", narrow);
}

void check_finite(const OutputValues& output, RunResult& result) {
  // A generated token is −1 where its scores were not finite.
  const bool is_tokens = result.workload.generation && output.kind == Kind::integer;
  if (!info(output.format).is_float && !is_tokens) return;
  const auto is_nan = [&](double number) { return is_tokens ? number < 0 : std::isnan(number); };
  uint64_t count = 0;
  bool has_nan = false;
  output.for_each_piece([&](std::span<const double> piece) {
    count += std::ranges::count_if(
        piece, [&](double number) { return is_nan(number) || std::isinf(number); });
    has_nan = has_nan || std::ranges::any_of(piece, is_nan);
  });
  if (count == 0) return;
  const std::string text = fmt::format(
      "output {} has {} of {} values {} NaN or infinite in {}{}", in_quotes(output.name), count,
      elements_in(output.shape), is_tokens ? "that are -1, since their scores are" : "that are",
      info(is_tokens ? result.arithmetic.dtype : output.format).name,
      way_out_of_overflow(result.precision));
  if (has_nan && result.has_given_inputs && result.weights_source == WeightsSource::file &&
      !result.options.dtype && result.workload.stated_dtype == DType::fp32) {
    throw InputError(text + ", and --dtype fp16 gives these values as they are");
  }
  result.workload.warnings.push_back(text);
}

bool touches(const Node& node, const Graph& graph, const auto& is_format) {
  const auto has_it = [&](const View& view) {
    const std::optional<DType> format = graph.tensor_of(view).format;
    return format && is_format(*format);
  };
  return has_it(node.output) || std::ranges::any_of(node.inputs, has_it);
}

/// Of a layer's clipping, the share that the user can do something about.
double avoidable_clipping(const LayerProfile& layer, const Node& node, const Graph& graph) {
  // MXFP4's scale is a power of two that leaves a group's largest elements above its range.
  if (graph.tensor_of(node.output).format == DType::mxfp4 ||
      (touches(node, graph, [](DType format) { return format == DType::mxfp4; }) &&
       layer.counters.clipped_values == 0)) {
    return 0;
  }
  const double share = layer.clipped_share().value_or(0);
  return share >= kLeastClippedToWarn || !touches(node, graph, needs_scale) ? share : 0;
}

std::string_view way_out_of_clipping(const RunResult& result, bool has_scales) {
  if (!has_scales) return "FP16 ends at 65504, and bf16 has the range of FP32";
  if (!result.options.calibration.empty() && !result.workload.holds_scales)
    return "calibrate on inputs like these, or use --scales dynamic";
  return "its inputs lie outside the range that its scales were made for";
}

void warn_of_clipping(RunResult& result, const Graph& graph) {
  std::vector<double> shares;
  shares.reserve(result.layers.size());
  for (size_t i = 0; i < result.layers.size(); ++i)
    shares.push_back(avoidable_clipping(result.layers[i], graph.nodes[i], graph));
  const auto worst = static_cast<size_t>(std::ranges::max_element(shares) - shares.begin());
  if (shares[worst] == 0) return;
  const auto clipping = std::ssize(shares) - std::ranges::count(shares, 0);
  result.workload.warnings.push_back(
      fmt::format("layer {} clips {:.3g}% of its values{}; {}",
                  in_quotes(result.layers[worst].layer.name), 100 * shares[worst],
                  clipping > 1 ? fmt::format(", the most of {} layers that clip", clipping) : "",
                  way_out_of_clipping(result, touches(graph.nodes[worst], graph, needs_scale))));
}

}  // namespace

void check_ranges(RunResult& result, const Graph& compiled) {
  const size_t warnings_before = result.workload.warnings.size();
  for (const OutputValues& output : result.outputs) check_finite(output, result);
  // What seeded weights clip says nothing of the model.
  if (result.workload.warnings.size() == warnings_before &&
      result.weights_source == WeightsSource::file) {
    warn_of_clipping(result, compiled);
  }
}

}  // namespace systole
