#include "tb/run/scheme.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "sc_models/base/text.h"
#include "tb/metrics/roofline.h"

namespace systole {
namespace {

bool has_narrow_operands(const Layer& layer) {
  return layer.types && needs_scale(layer.types->operands);
}

/// Or would have them by default.
bool has_groups(const Node& node) {
  return finish_of(node) != nullptr && (finish_of(node)->group != 0 ||
                                        (node.label.types && is_packed(node.label.types->weights) &&
                                         !is_packed(node.label.types->operands)));
}

bool has_cache_scales(const Node& node) {
  return attention_of(node) != nullptr && attention_of(node)->has_key_scales;
}

}  // namespace

Precision precision_for(const RunOptions& options, std::optional<DType> stated) {
  const DType own = stated == DType::fp32 ? DType::fp16 : stated.value_or(DType::int8);
  Precision precision{options.dtype.value_or(own), {}, options.float_sums.value_or(false)};
  precision.group = options.group;
  precision.kv_dtype = options.kv_dtype;
  precision.is_sparse = options.is_sparse.value_or(false);
  precision.layers = options.layer_types;
  const Format& type = info(precision.dtype);
  if (options.weights_dtype != precision.dtype) precision.weights_dtype = options.weights_dtype;
  if (precision.weights_dtype && !can_widen(*precision.weights_dtype, precision.dtype)) {
    throw InputError(fmt::format("--weights {} must be narrower than --dtype, which is {}",
                                 info(*precision.weights_dtype).name, type.name));
  }
  if (precision.weights_dtype == DType::mxfp4 && options.group != 0 &&
      options.group != kPackedGroup)
    throw InputError(
        fmt::format("--group {}: the groups of mxfp4 are of {}", options.group, kPackedGroup));
  if (options.scales == Scales::dynamic && !options.calibration.empty())
    throw InputError("--calibrate is for static scales, so it cannot go with --scales dynamic");
  if (options.float_sums == false && type.is_float)
    throw InputError(fmt::format("--accumulate int32 is for integers, not {}", type.name));
  return precision;
}

bool has_only_own_scales(const RunOptions& options, const Workload& workload) {
  return workload.holds_scales && options.layer_types.empty();
}

Precision precision_for(const RunRequest& request, const Workload& workload) {
  const RunOptions& options = request.options;
  Precision precision = precision_for(options, workload.stated_dtype);
  const bool lacks_ranges = workload.holds_weights && options.calibration.empty();
  precision.scales = options.scales.value_or(lacks_ranges ? Scales::dynamic : Scales::fixed);
  if (has_only_own_scales(options, workload)) precision.scales = Scales::fixed;
  if (workload.stated_dtype == DType::bf16) precision.wide_dtype = DType::bf16;
  if (precision.dtype == DType::int16) precision.wide_dtype = DType::fp32;
  const auto has = [&](DType dtype) {
    return supports(request.device, {options.unit_on(request.device), dtype});
  };
  if (!has(precision.stream_dtype()))
    precision.widest_operands = has(DType::fp16) ? DType::fp16 : precision.dtype;
  // A list of bare layers gets scales where the user speaks of them, but `gemm` keeps its sums.
  const bool asks_for_scales =
      asks_for_groups(options) || options.scales || !options.layer_types.empty();
  precision.is_bare = workload.is_bare &&
                      (!asks_for_scales || std::holds_alternative<GemmRequest>(request.workload));
  return precision;
}

bool asks_for_groups(const RunOptions& options) {
  return options.group != 0 || options.weights_dtype == DType::mxfp4;
}

Arithmetic arithmetic_on(const DeviceConfig& device, const RunOptions& options,
                         std::optional<DType> stated) {
  const Precision precision = precision_for(options, stated);
  const Arithmetic arithmetic{options.unit_on(device), precision.dtype, precision.float_sums,
                              precision.is_sparse};
  try {
    require_support(device, arithmetic);
  } catch (const InputError& error) {
    if (options.dtype || !stated) throw;
    throw InputError(fmt::format("{}. The model is {}; --dtype runs it in another type",
                                 error.what(), info(*stated).name));
  }
  return arithmetic;
}

void require_layer_types(const DeviceConfig& device, Arithmetic arithmetic,
                         const std::vector<Layer>& layers) {
  const DType usual = arithmetic.dtype;
  std::set<DType> seen{usual};
  for (const Layer& layer : layers) {
    if (!layer.types || !seen.insert(layer.types->operands).second) continue;
    arithmetic.dtype = layer.types->operands;
    arithmetic.is_sparse = layer.is_sparse;
    try {
      require_support(device, arithmetic);
    } catch (const InputError& error) {
      throw InputError(fmt::format(
          "layer {} runs in {}, but {}; --layer-dtype PATTERN={} gives layers the run's type",
          in_quotes(layer.name), info(arithmetic.dtype).name, error.what(), info(usual).name));
    }
  }
}

std::vector<std::string> scheme_warnings(const RunOptions& options, const Workload& workload,
                                         const Precision& precision, const Schedule& schedule) {
  const Graph& graph = schedule.graph;
  std::vector<std::string> warnings;
  if (options.scales || !options.calibration.empty()) {
    const std::string flag = options.calibration.empty() ? "--scales" : "--calibrate";
    if (std::ranges::none_of(schedule.layers, has_narrow_operands)) {
      warnings.push_back(flag + " has no effect, since no layer's activations are narrow");
    } else if (has_only_own_scales(options, workload)) {
      warnings.push_back(flag + " has no effect, since the file has its own scales");
    }
  }
  const bool groups_cache =
      precision.kv_dtype != DType::mxfp4 && std::ranges::any_of(graph.nodes, has_cache_scales);
  const bool is_for_weights = options.group != 0 && !groups_cache;
  if (is_for_weights && std::ranges::none_of(graph.nodes, has_groups)) {
    warnings.emplace_back(
        "--group has no effect: it is for weights that --weights narrows, and that are more than "
        "one group deep, and for a --kv other than mxfp4");
  } else if (is_for_weights && !precision.weights_dtype && needs_scale(precision.dtype)) {
    warnings.push_back(
        fmt::format("--group gains no accuracy without a narrower --weights, since the engine "
                    "takes {} with one scale for each column",
                    info(precision.dtype).name));
  }
  const auto has_weights_as_a = [&](const Node& node) {
    return finish_of(node) != nullptr &&
           graph.tensor_of(node.inputs[0]).origin == Origin::weights &&
           graph.tensor_of(node.inputs[1]).origin != Origin::weights;
  };
  const auto as_a = std::ranges::find_if(graph.nodes, has_weights_as_a);
  if (precision.weights_dtype && as_a != graph.nodes.end()) {
    warnings.push_back(fmt::format(
        "the engines widen only B, so weights that are a product's A, as in layer {}, stay in {}",
        in_quotes(as_a->label.name), info(precision.dtype).name));
  }
  if (precision.is_sparse && as_a != graph.nodes.end()) {
    warnings.push_back(fmt::format(
        "only B can be sparse, so weights that are a product's A, as in layer {}, stay dense",
        in_quotes(as_a->label.name)));
  } else if (precision.is_sparse && std::ranges::none_of(schedule.layers, &Layer::is_sparse)) {
    warnings.emplace_back("--sparse has no effect, since no product has weights");
  }
  return warnings;
}

}  // namespace systole
