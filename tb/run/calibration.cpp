#include "tb/run/calibration.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "sc_models/base/text.h"
#include "sw/compiler/passes/prune.h"
#include "sw/compiler/passes/uses.h"
#include "sw/io/array.h"
#include "sw/ir/seeding.h"
#include "tb/reference/interleave.h"
#include "tb/reference/interpreter.h"
#include "tb/run/memory_limits.h"

namespace systole {
namespace {

/// Where decoding has layers that a prefill lacks, it is measured on so many tokens.
constexpr uint64_t kSampleTokens = 16;

/// The files set the sizes, and a decoder takes them as one prompt each.
ImportOptions sample_options(const WorkloadFile& file, const RunOptions& options) {
  return {.dims = file.options.dims,
          .skip = file.options.skip,
          .prefers_all_logits = true,
          .inputs = options.calibration,
          .calibrates = true,
          .dtype = options.dtype,
          .weights_dtype = options.weights_dtype,
          .prunes_weights = options.is_sparse.value_or(false),
          .reads_weights = !options.simulation.timing_only};
}

/// Infinities are a mask's, and no narrow tensor is to hold them.
double largest_size(const Interpreter<double>& interpreter, const View& view, const Node& reader) {
  constexpr uint64_t kPieceElements = 1 << 14;
  double largest = 0;
  for (uint64_t first = 0; first < view.elements(); first += kPieceElements) {
    for (const double number :
         interpreter.read(view, first, std::min(kPieceElements, view.elements() - first))) {
      if (std::isfinite(number)) {
        largest = std::max(largest, std::abs(number));
      } else if (finish_of(reader) != nullptr) {
        throw InputError(fmt::format("with those inputs, layer {} reads {}, which no scale suits",
                                     in_quotes(reader.label.name), number));
      }
    }
  }
  return largest;
}

/// Widens the ranges that `calibration` has already.
void measure(Graph imported, const RunOptions& options, Calibration& calibration) {
  if (options.is_sparse == true) mark_sparse(imported);
  seed_values(imported, options.seed);
  const Schedule schedule = simplify(std::move(imported));
  std::vector<size_t> steps;
  const Graph graph = reference::interleaved(schedule.graph, schedule.preparation, steps);
  require_host_memory("it",
                      saturating_product({most_elements_of_a_node(graph), 3 * sizeof(double)}),
                      "; give fewer samples");
  const std::vector<std::string> keys = calibration_keys(schedule.graph);
  Interpreter<double> interpreter(graph);
  for (size_t layer = 0; layer < steps.size(); ++layer) {
    const Node& node = graph.nodes[steps[layer]];
    if (options.on_progress) {
      options.on_progress("calibrating " + node.label.name,
                          static_cast<double>(layer) / static_cast<double>(steps.size()));
    }
    interpreter.run_until(steps[layer] + 1);
    std::vector<double>& ranges = calibration[keys[layer]];
    ranges.resize(std::max(ranges.size(), node.inputs.size()));
    for (size_t i = 0; i < node.inputs.size(); ++i) {
      if (is_constant(graph.tensor_of(node.inputs[i]))) continue;
      ranges[i] =
          std::max(ranges[i], largest_size(interpreter, without_repeats(node.inputs[i]), node));
    }
  }
}

bool has_all_products_of(const Graph& wanted, const Graph& sample) {
  std::set<std::string_view> names;
  for (const Node& node : sample.nodes) names.insert(node.label.name);
  return std::ranges::all_of(wanted.nodes, [&](const Node& node) {
    return !uses_matrix_unit(node) || names.contains(node.label.name);
  });
}

void require_every_input(const Graph& graph) {
  for (const Tensor& tensor : graph.tensors) {
    if (tensor.origin == Origin::input && tensor.elements() > 0 &&
        std::holds_alternative<Seeded>(tensor.values))
      throw InputError("no file gives the input " + in_quotes(tensor.name));
  }
}

}  // namespace

Calibration calibrate(const WorkloadFile& file, const RunOptions& options, const Graph& wanted) {
  ImportOptions import = sample_options(file, options);
  const auto sample = [&] {
    return in_context("--calibrate", [&] { return import_workload(file.name_or_path, import); });
  };
  std::string context = "--calibrate";
  for (const InputFile& input : options.calibration) {
    context += ' ' + printable(input.path);
    if (elements_in(in_context("--calibrate", [&] { return read_array(input.path); }).shape) == 0)
      throw InputError(fmt::format("--calibrate: {} holds no samples", printable(input.path)));
  }

  Workload prompts = sample();
  in_context(context, [&] { require_every_input(prompts.graph); });
  Calibration calibration;
  if (options.simulation.timing_only) return calibration;
  if (prompts.generation && !has_all_products_of(wanted, prompts.graph)) {
    import.generate = kSampleTokens;
    import.prefers_all_logits = false;
    Workload steps = sample();
    in_context(context, [&] { measure(std::move(steps.graph), options, calibration); });
  }
  in_context(context, [&] { measure(std::move(prompts.graph), options, calibration); });
  return calibration;
}

}  // namespace systole
