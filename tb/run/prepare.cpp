#include "tb/run/prepare.h"

#include <fmt/core.h>

#include <algorithm>

#include "sc_models/base/text.h"
#include "sw/compiler/layer_names.h"
#include "sw/ir/seeding.h"
#include "tb/run/calibration.h"
#include "tb/run/gemm_workload.h"
#include "tb/run/sound_values.h"
#include "tb/run/sparse_layers.h"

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
  import.prunes_weights = options.is_sparse.value_or(false);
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

Calibration calibration_for(const RunRequest& request, Workload& workload) {
  const RunOptions& options = request.options;
  if (options.calibration.empty()) return {};
  const auto* file = std::get_if<WorkloadFile>(&request.workload);
  if (file == nullptr) throw InputError("--calibrate is for a model that is read from a file");
  for (const InputFile& input : options.calibration) workload.files.push_back(input.path);
  return calibrate(*file, options, workload.graph);
}

/// The ranges that suit seeded weights would clip a trained network's values.
void require_calibration(const PreparedWorkload& prepared) {
  const Graph& graph = prepared.schedule.graph;
  const auto found = std::ranges::find_if(graph.nodes, [&](const Node& node) {
    return node.label.types && needs_scale(node.label.types->operands);
  });
  if (found == graph.nodes.end()) return;
  throw InputError(
      fmt::format("{}: --scales static needs --calibrate, since the ranges of layer {} and the "
                  "others follow from the file's weights; only --timing-only does without",
                  printable(prepared.workload.name), in_quotes(found->label.name)));
}

WeightsSource weights_source_of(const Workload& workload) {
  if (has_stored_weights(workload.graph)) return WeightsSource::file;
  const auto is_weights = [](const Tensor& tensor) { return tensor.origin == Origin::weights; };
  const bool lacks_none = std::ranges::none_of(workload.graph.tensors, is_weights);
  return lacks_none && !workload.files.empty() ? WeightsSource::file : WeightsSource::seeded;
}

/// A convolution that is chosen for the array's RTL is not the mapper's to move.
void keep_on_array(const RunOptions& options, Schedule& schedule) {
  if (options.simulation.layer_fidelity == Fidelity::core) return;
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
  prepared.precision = precision_for(request, workload);
  if (has_values) {
    const auto* file = std::get_if<WorkloadFile>(&request.workload);
    prepared.has_given_inputs = file != nullptr && !file->options.inputs.empty();
    if (!workload.is_bare || asks_for_groups(options))
      in_context(workload.name, [&] { require_sound_weights(workload.graph); });
    prepared.weights_source = weights_source_of(workload);
  }
  if (prepared.has_given_inputs && prepared.weights_source == WeightsSource::seeded) {
    workload.warnings.push_back(printable(workload.name) +
                                ": it holds no weights, so the outputs come from seeded ones");
  }
  choose_sparse_layers(workload, options, options.unit_on(request.device));
  seed_values(workload.graph, options.seed);

  const Calibration calibration = calibration_for(request, workload);
  prepared.schedule = in_context(workload.name, [&] {
    return make_schedule(options.interprets() ? workload.graph : std::exchange(workload.graph, {}),
                         prepared.precision, calibration);
  });
  if (has_values && !workload.is_bare)
    in_context(workload.name, [&] { require_sound_inputs(prepared.schedule); });
  if (has_values && workload.holds_weights && !has_only_own_scales(options, workload) &&
      options.scales == Scales::fixed && calibration.empty())
    require_calibration(prepared);
  for (const auto& [type, count] : prepared.schedule.fused) workload.fused[type] += count;
  if (options.measures_accuracy())
    prepared.answer_key = answer_key_for(workload, prepared.schedule.layers, options.labels_path);
  if (!options.labels_path.empty()) workload.files.push_back(options.labels_path);
  pin_tilings(options.tilings, prepared.schedule);
  keep_on_array(options, prepared.schedule);
  std::ranges::move(scheme_warnings(options, workload, prepared.precision, prepared.schedule),
                    std::back_inserter(workload.warnings));
  return prepared;
}

std::set<size_t> layers_called(std::string_view flag, const std::vector<std::string>& wanted,
                               const std::vector<Layer>& layers) {
  std::vector<std::string_view> names;
  names.reserve(layers.size());
  for (const Layer& layer : layers) names.emplace_back(layer.name);
  std::set<size_t> chosen;
  for (const std::string& name : wanted) {
    for (const size_t place : places_called(flag, name, names)) chosen.insert(place);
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
