#include "tb/run/calibration.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "sc_models/base/text.h"
#include "sw/compiler/passes/prune.h"
#include "sw/compiler/passes/uses.h"
#include "sw/ir/seeding.h"
#include "tb/reference/interleave.h"
#include "tb/reference/interpreter.h"
#include "tb/run/memory_limits.h"

namespace systole {
namespace {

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

void require_room(const Graph& graph) {
  uint64_t most_elements = 0;
  for (const Node& node : graph.nodes) {
    uint64_t elements = node.output.elements();
    for (const View& input : node.inputs)
      elements = saturating_sum({elements, std::min(input.elements(), input.span())});
    most_elements = std::max(most_elements, elements);
  }
  require_host_memory("it", saturating_product({most_elements, 3 * sizeof(double)}),
                      "; give fewer samples");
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

Calibration measure(const Schedule& schedule, const RunOptions& options) {
  std::vector<size_t> steps;
  const Graph graph = reference::interleaved(schedule.graph, schedule.preparation, steps);
  require_room(graph);
  const std::vector<std::string> keys = calibration_keys(schedule.graph);
  Interpreter<double> interpreter(graph);
  Calibration calibration;
  for (size_t layer = 0; layer < steps.size(); ++layer) {
    const Node& node = graph.nodes[steps[layer]];
    if (options.on_progress) {
      options.on_progress("calibrating " + node.label.name,
                          static_cast<double>(layer) / static_cast<double>(steps.size()));
    }
    interpreter.run_until(steps[layer] + 1);
    std::vector<double>& ranges = calibration[keys[layer]];
    for (const View& input : node.inputs) {
      const bool is_known = is_constant(graph.tensor_of(input));
      ranges.push_back(is_known ? 0 : largest_size(interpreter, without_repeats(input), node));
    }
  }
  return calibration;
}

}  // namespace

Calibration calibrate(const WorkloadFile& file, const RunOptions& options) {
  std::string context = "--calibrate";
  for (const InputFile& sample : options.calibration) context += ' ' + printable(sample.path);
  return in_context(context, [&] {
    Workload workload = import_workload(file.name_or_path, sample_options(file, options));
    for (const Tensor& tensor : workload.graph.tensors) {
      if (tensor.origin == Origin::input && tensor.elements() > 0 &&
          std::holds_alternative<Seeded>(tensor.values))
        throw InputError("no file gives the input " + in_quotes(tensor.name));
    }
    if (options.simulation.timing_only) return Calibration();
    if (options.is_sparse == true) mark_sparse(workload.graph);
    seed_values(workload.graph, options.seed);
    return measure(simplify(std::move(workload.graph)), options);
  });
}

}  // namespace systole
