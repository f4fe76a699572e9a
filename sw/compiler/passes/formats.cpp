#include "sw/compiler/passes/formats.h"

#include <algorithm>
#include <cmath>

#include "sw/compiler/passes/passes.h"
#include "sw/compiler/passes/uses.h"
#include "sw/ir/seeding.h"

namespace systole {
namespace {

/// INT4 is moved in whole bytes, and written by one command each.
bool keeps_to_bytes(const View& view, bool is_written, uint64_t elements) {
  const auto odd =
      std::ranges::count_if(view.axes, [](const Axis& axis) { return axis.stride % 2 != 0; });
  const auto run = std::ranges::find(view.axes, 1, &Axis::stride);
  if (view.offset % 2 != 0 || odd != (run != view.axes.end() ? 1 : 0)) return false;
  return !is_written || view.covers(elements) || (run != view.axes.end() && run->size % 2 == 0);
}

/// A sum over a row can pass what 16 bits hold where its elements do not.
bool is_total(const Node& node) {
  const auto* expression = std::get_if<op::Expression>(&node.op);
  if (expression == nullptr) return false;
  const Function last = expression->code.back().function;
  return last == Function::sum || last == Function::product || last == Function::cumulative_sum ||
         (last == Function::mean && expression->code.size() > 1);
}

std::vector<double> ranges_in(Schedule& schedule) {
  Graph& graph = schedule.graph;
  graph.nodes.insert(graph.nodes.begin(), schedule.preparation.begin(), schedule.preparation.end());
  std::vector<double> ranges = expected_ranges(graph);
  graph.nodes.erase(graph.nodes.begin(), graph.nodes.begin() + std::ssize(schedule.preparation));
  return ranges;
}

}  // namespace

float scale_for(DType format, double range) {
  if (info(format).bits > 8 || !std::isnormal(static_cast<float>(range))) return 1;
  // A float's range is wide enough to leave some above what is expected.
  const double largest = info(format).largest;
  return static_cast<float>(range / (info(format).is_float ? std::sqrt(largest) : largest));
}

std::vector<double> choose_formats(Schedule& schedule, const Precision& precision) {
  Graph& graph = schedule.graph;
  std::vector<double> ranges =
      precision.is_narrow() ? ranges_in(schedule) : std::vector<double>(graph.tensors.size());
  std::vector<std::optional<DType>> formats(graph.tensors.size());
  const auto use = [&](const View& view, bool is_written) {
    const Tensor& tensor = graph.tensor_of(view);
    if (is_constant(tensor)) return;
    std::optional<DType>& format = formats[view.tensor];
    if (!format) format = precision.dtype;
    if (format == DType::int4 && !keeps_to_bytes(view, is_written, tensor.elements()))
      format = DType::int8;
  };
  for (const Node& node : schedule.preparation) use(node.output, true);
  for (const Output& output : graph.outputs) use(output.view, false);
  const std::vector<Uses> uses = find_uses(graph);
  const auto is_product = [&](size_t node) { return finish_of(graph.nodes[node]) != nullptr; };
  for (const Node& node : graph.nodes) {
    for (const View& input : node.inputs) use(input, false);
    use(node.output, true);
    const Uses& output = uses[node.output.tensor];
    if (is_total(node) && !precision.is_narrow() && output.writers.size() == 1 &&
        std::ranges::none_of(output.readers, is_product)) {
      formats[node.output.tensor] = DType::fp32;
    }
  }
  for (TensorId id = 0; id < formats.size(); ++id) {
    Tensor& tensor = graph.tensors[id];
    if (!formats[id] || tensor.format) continue;
    if (tensor.kind == Kind::real) {
      tensor.format = formats[id];
      tensor.scale = scale_for(precision.dtype, ranges[id]);
    } else {
      tensor.format = tensor.kind == Kind::integer ? DType::int32 : DType::int8;
    }
  }
  return ranges;
}

}  // namespace systole
