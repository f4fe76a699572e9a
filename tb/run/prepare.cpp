#include "tb/run/prepare.h"

#include <fmt/core.h>
#include <fnmatch.h>

#include <algorithm>

#include "sc_models/base/text.h"
#include "sw/ir/seeding.h"
#include "tb/run/gemm_workload.h"

namespace systole {
namespace {

/// Of the steps of a generation that are simulated. Each takes some kilobytes.
constexpr uint64_t kMostStepNodes = 1'000'000;

/// Looks at two steps alone, so as to refuse at once a graph that would be too large.
StepSamples plan_generation(const std::string& source, ImportOptions import,
                            const RunOptions& options) {
  const uint64_t tokens = *import.generate;
  if (tokens > kMostTokens)
    throw InputError(fmt::format("--generate must be from 1 to {}, not {}", kMostTokens, tokens));
  import.only_steps = {1, tokens - 1};
  import.reads_weights = false;
  const Workload ends = import_workload(source, import);
  StepSamples samples;
  if (options.may_extrapolate()) samples = sample_steps(tokens, growth_of(ends.graph));
  const uint64_t most_steps = kMostStepNodes * 2 / ends.graph.nodes.size();
  if (samples.empty() && tokens > most_steps) {
    throw InputError(fmt::format(
        "--generate {}: at most {} steps of {} can be simulated, since together they may have {} "
        "nodes; a timing-only run that may extrapolate simulates only some",
        tokens, most_steps, printable(ends.name), kMostStepNodes));
  }
  return samples;
}

PreparedWorkload imported(const WorkloadFile& file, const RunOptions& options) {
  ImportOptions import = file.options;
  if (options.dtype) import.dtype = options.dtype;
  if (options.weights_dtype) import.weights_dtype = options.weights_dtype;
  if (options.simulation.timing_only) import.reads_weights = false;
  import.prefers_all_logits = options.measures_accuracy();
  PreparedWorkload prepared;
  if (import.generate > 2)
    prepared.step_samples = plan_generation(file.name_or_path, import, options);
  for (const auto& [step, times] : prepared.step_samples) import.only_steps.insert(step);
  prepared.workload = import_workload(file.name_or_path, import);
  for (const InputFile& input : import.inputs) prepared.workload.files.push_back(input.path);
  return prepared;
}

/// With its graph not yet scheduled.
PreparedWorkload workload_of(const RunRequest& request) {
  const RunOptions& options = request.options;
  if (const auto* file = std::get_if<WorkloadFile>(&request.workload))
    return imported(*file, options);
  if (const auto* gemm = std::get_if<GemmRequest>(&request.workload))
    return {gemm_workload(*gemm, options)};
  return {std::get<Workload>(request.workload)};
}

bool holds_given_reals(const Tensor& tensor) {
  return tensor.origin != Origin::constant && tensor.kind == Kind::real &&
         std::holds_alternative<Stored>(tensor.values);
}

/// The scales of narrow types suit seeded values alone.
void keep_to_seeded_values(PreparedWorkload& prepared) {
  Workload& workload = prepared.workload;
  const Precision& precision = prepared.precision;
  const std::string_view type = info(precision.weights_dtype.value_or(precision.dtype)).name;
  const std::string_view way_out =
      precision.weights_dtype ? "--dtype fp16 without --weights" : "--dtype fp16";
  const bool has_weights = has_stored_weights(workload.graph);
  if (prepared.has_given_inputs &&
      (has_weights || std::ranges::any_of(workload.graph.tensors, holds_given_reals))) {
    throw InputError(fmt::format(
        "{}: --input needs a type of 16 bits or more, since real values are not quantised to {}; "
        "use {}",
        printable(workload.name), type, way_out));
  }
  if (!has_weights) return;
  drop_stored_values(workload.graph);
  workload.warnings.push_back(
      fmt::format("{}: the file's weights are not quantised to {}, so seeded ones stand in and the "
                  "outputs are not the model's; {} uses the file's",
                  printable(workload.name), type, way_out));
}

WeightsSource weights_source_of(const Workload& workload) {
  if (has_stored_weights(workload.graph)) return WeightsSource::file;
  const auto is_weights = [](const Tensor& tensor) { return tensor.origin == Origin::weights; };
  const bool lacks_none = std::ranges::none_of(workload.graph.tensors, is_weights);
  return lacks_none && !workload.files.empty() ? WeightsSource::file : WeightsSource::seeded;
}

void warn_of_wide_weights(PreparedWorkload& prepared) {
  const Graph& graph = prepared.schedule.graph;
  const auto found = std::ranges::find_if(graph.nodes, [&](const Node& node) {
    return finish_of(node) != nullptr &&
           graph.tensor_of(node.inputs[0]).origin == Origin::weights &&
           graph.tensor_of(node.inputs[1]).origin != Origin::weights;
  });
  if (found == graph.nodes.end()) return;
  prepared.workload.warnings.push_back(fmt::format(
      "the engines widen only B, so weights that are a product's A, as in layer {}, stay in {}",
      in_quotes(found->label.name), info(prepared.precision.dtype).name));
}

/// A convolution that is chosen for the RTL is not the mapper's to move.
void keep_on_array(const RunOptions& options, Schedule& schedule) {
  std::set<size_t> layers = options.simulation.rtl_layers;
  layers.merge(layers_called("--rtl-layer", options.rtl_layers, schedule.layers));
  for (const size_t i : layers) {
    if (i >= schedule.layers.size() || !std::holds_alternative<ConvShape>(schedule.layers[i].shape))
      continue;
    std::optional<bool>& on_vector_unit = schedule.graph.nodes[i].label.tiling.on_vector_unit;
    if (on_vector_unit == true) {
      throw InputError(fmt::format("layer {} cannot run on the RTL: its tiling has unit=vector",
                                   in_quotes(schedule.layers[i].name)));
    }
    on_vector_unit = false;
  }
}

void pin_tilings(const std::vector<LayerTiling>& tilings, Schedule& schedule) {
  for (const auto& [name, tiling] : tilings) {
    const std::set<size_t> products = products_called("--tiling", {name}, schedule.layers);
    if (products.empty()) {
      throw InputError(
          fmt::format("--tiling: layer {} is the vector unit's, and only a matrix product or a "
                      "convolution has a "
                      "tiling",
                      in_quotes(name)));
    }
    for (const size_t layer : products) schedule.graph.nodes[layer].label.tiling = tiling;
  }
}

}  // namespace

PreparedWorkload prepare(const RunRequest& request) {
  const RunOptions& options = request.options;
  const bool has_values = !options.simulation.timing_only;
  if (options.verify && !has_values)
    throw InputError("a timing-only run computes no values to verify or save");
  if (options.measures_accuracy() && !has_values)
    throw InputError("--accuracy and --labels need values, and a timing-only run computes none");

  PreparedWorkload prepared = workload_of(request);
  Workload& workload = prepared.workload;
  if (workload.graph.nodes.empty()) throw InputError(printable(workload.name) + " has no layers");
  prepared.precision = precision_for(options, workload.stated_dtype);
  if (has_values) {
    const auto* file = std::get_if<WorkloadFile>(&request.workload);
    prepared.has_given_inputs = file != nullptr && !file->options.inputs.empty();
    if (needs_scale(prepared.precision.weights_dtype.value_or(prepared.precision.dtype)) &&
        !std::holds_alternative<GemmRequest>(request.workload))
      keep_to_seeded_values(prepared);
    prepared.weights_source = weights_source_of(workload);
  }
  if (prepared.has_given_inputs && prepared.weights_source == WeightsSource::seeded) {
    workload.warnings.push_back(printable(workload.name) +
                                ": it holds no weights, so the outputs come from seeded ones");
  }
  seed_values(workload.graph, options.seed);

  prepared.schedule = in_context(workload.name, [&] {
    return make_schedule(options.interprets() ? workload.graph : std::exchange(workload.graph, {}),
                         prepared.precision);
  });
  for (const auto& [type, count] : prepared.schedule.fused) workload.fused[type] += count;
  if (options.measures_accuracy())
    prepared.answer_key = answer_key_for(workload, prepared.schedule.layers, options.labels_path);
  if (!options.labels_path.empty()) workload.files.push_back(options.labels_path);
  pin_tilings(options.tilings, prepared.schedule);
  keep_on_array(options, prepared.schedule);
  if (prepared.precision.weights_dtype) warn_of_wide_weights(prepared);
  return prepared;
}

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
  if (options.float_sums == false && type.is_float)
    throw InputError(fmt::format("--accumulate int32 is for integers, not {}", type.name));
  return precision;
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

std::set<size_t> layers_called(std::string_view flag, const std::vector<std::string>& wanted,
                               const std::vector<Layer>& layers) {
  std::vector<std::string_view> names;
  names.reserve(layers.size());
  for (const Layer& layer : layers) names.emplace_back(layer.name);
  std::set<size_t> chosen;
  for (const std::string& name : wanted) {
    const bool is_exact = std::ranges::find(names, name) != names.end();
    size_t found = 0;
    for (size_t i = 0; i < names.size(); ++i) {
      if (is_exact ? names[i] != name : fnmatch(name.c_str(), layers[i].name.c_str(), 0) != 0)
        continue;
      chosen.insert(i);
      ++found;
    }
    if (found == 0) {
      throw InputError(fmt::format("{}: no layer is called {}; the nearest is {}", flag,
                                   in_quotes(name), in_quotes(nearest(name, names))));
    }
  }
  return chosen;
}

std::set<size_t> products_called(std::string_view flag, const std::vector<std::string>& wanted,
                                 const std::vector<Layer>& layers) {
  std::set<size_t> chosen = layers_called(flag, wanted, layers);
  std::erase_if(chosen, [&](size_t layer) { return !is_product(layers[layer].shape); });
  return chosen;
}

}  // namespace systole
