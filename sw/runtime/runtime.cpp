#include "sw/runtime/runtime.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>
#include <memory>

#include "sc_models/base/text.h"
#include "sw/runtime/host_nodes.h"
#include "sw/runtime/preparer.h"

namespace systole {
namespace {

/// Stands in for values that are not moved, and is never touched.
using Staging = std::array<uint8_t, kStagingBytes>;

/// Calls `copy(offset, bytes)` for each piece that crosses the host link.
void in_pieces(uint64_t bytes, const auto& copy) {
  for (uint64_t offset = 0; offset < bytes; offset += kStagingBytes)
    copy(offset, std::min(kStagingBytes, bytes - offset));
}

/// A view of the tensor 0 that has these `elements`, made dense in the format `to`.
std::vector<uint8_t> rearranged(std::vector<uint8_t> bytes, uint64_t elements, DType from,
                                const View& view, DType to) {
  HostNodes host({{.shape = {elements}, .format = from}});
  host.written[0] = std::move(bytes);
  return host.read(view, to);
}

std::string describe_bad_index(const Node& node, const Graph& graph) {
  const Tensor& indices = graph.tensor_of(node.inputs[1]);
  const bool gathers = std::holds_alternative<op::Gather>(node.op);
  return fmt::format("layer {}: {} has an index outside the table's {} rows",
                     in_quotes(node.label.name), in_quotes(indices.name),
                     (gathers ? node.inputs[0] : node.output).shape[0]);
}

}  // namespace

PreparationCost preparation_cost(const Schedule& schedule) {
  const Graph& graph = schedule.graph;
  const auto held_by_host = [&](const View& view) {
    const Tensor& tensor = graph.tensor_of(view);
    const bool is_computed = std::holds_alternative<std::monostate>(tensor.values);
    return is_computed && !tensor.format ? tensor.elements() : 0;
  };
  PreparationCost cost;
  for (const Node& node : schedule.preparation) {
    uint64_t held = held_by_host(node.output);
    for (const View& input : node.inputs) held = saturating_sum({held, held_by_host(input)});
    if (std::holds_alternative<op::Gather>(node.op))  // It makes all that it touches dense.
      held = saturating_sum({held, node.inputs[0].elements(), node.output.elements()});
    cost.bytes = std::max(cost.bytes, saturating_product({held, sizeof(float)}));
    cost.elements = std::max(cost.elements, node.inputs[0].elements());
  }
  return cost;
}

Runtime::Runtime(Driver& driver, const Executable& executable, bool values)
    : driver_(driver),
      executable_(executable),
      values_(values),
      memory_(driver.allocate_clear_of_rings(executable.memory_bytes)),
      clipped_by_layer_(executable.schedule.graph.nodes.size()) {
  driver.limit_dma(executable.dma_limit);
  driver.limit_cores(executable.core_limit);
}

void Runtime::upload() { upload(/*state=*/false); }
void Runtime::upload_state() { upload(/*state=*/true); }

void Runtime::upload(bool state) {
  const Schedule& schedule = executable_.schedule;
  std::optional<Preparer> preparer;
  if (values_) preparer.emplace(schedule);
  const auto scratch = std::make_unique_for_overwrite<Staging>();
  std::vector<bool> is_uploaded(executable_.homes.size());
  for (const Node& node : schedule.preparation) {
    const TensorId tensor = node.output.tensor;
    const Extent& home = executable_.homes[tensor].memory;
    const bool is_state = schedule.graph.tensors[tensor].origin == Origin::state;
    if (home.bytes == 0 || is_state != state || is_uploaded[tensor]) continue;
    is_uploaded[tensor] = true;
    in_pieces(home.bytes, [&](uint64_t offset, uint64_t bytes) {
      driver_.copy_to_device(
          memory_,
          preparer ? preparer->piece_of(tensor, offset, bytes) : std::span(*scratch).first(bytes),
          home.address + offset);
    });
    if (preparer) note_clipped(tensor, preparer->take_clipped());
  }
}

void Runtime::note_clipped(TensorId tensor, uint64_t count) {
  if (count == 0) return;
  const Graph& graph = executable_.schedule.graph;
  const auto reader = std::ranges::find_if(graph.nodes, [&](const Node& node) {
    return std::ranges::count(node.inputs, tensor, &View::tensor) > 0;
  });
  if (reader == graph.nodes.end()) return;
  double& share = clipped_by_layer_[reader - graph.nodes.begin()];
  share = std::max(
      share, static_cast<double>(count) / static_cast<double>(graph.tensors[tensor].elements()));
}

std::vector<Counters> Runtime::run(std::span<const size_t> layers) {
  try {
    for (const size_t layer : layers) {
      Mapping mapping = executable_.mappings[layer];
      relocate(mapping, memory_.address);
      if (ragged_of(executable_.schedule.graph.nodes[layer]) != nullptr)
        std::get<Operation>(mapping.operation).group_ends = learn_group_ends(layer);
      driver_.enqueue(mapping);
    }
    return driver_.wait();
  } catch (const DeviceFault& stopped) {
    if (stopped.fault != Fault::index) throw;
    const Graph& graph = executable_.schedule.graph;
    throw InputError(describe_bad_index(graph.nodes[layers[stopped.finished_layers]], graph));
  }
}

/// Without values it waits and reads all the same, so that the cycles are those of a run with them.
Sizes Runtime::learn_group_ends(size_t layer) {
  const Graph& graph = executable_.schedule.graph;
  const Node& node = graph.nodes[layer];
  View view = node.inputs.back();
  const Tensor& tensor = graph.tensor_of(view);
  size_t running = 0;
  while (running < layer && graph.nodes[layer - running - 1].output.tensor != view.tensor)
    ++running;
  const Extent& home = executable_.homes[view.tensor].memory;
  std::vector<uint8_t> bytes(home.bytes);
  driver_.read_midway(running, memory_, bytes, home.address);
  if (!values_) return ragged_of(node)->assumed_ends;

  view.tensor = 0;
  bytes = rearranged(std::move(bytes), tensor.elements(), *tensor.format, view, DType::int32);
  std::vector<uint32_t> ends(view.elements());
  std::memcpy(ends.data(), bytes.data(), bytes.size());
  if (!std::ranges::is_sorted(ends) || ends.back() != node.output.shape[0]) {
    throw InputError(fmt::format("layer {}: the ends of its groups, {}, do not rise to its {} rows",
                                 in_quotes(node.label.name), in_quotes(tensor.name),
                                 node.output.shape[0]));
  }
  return routing_[layer] = Sizes(ends.begin(), ends.end());
}

std::vector<uint8_t> Runtime::download(const Output& output) {
  const Tensor& tensor = executable_.schedule.graph.tensor_of(output.view);
  const Extent& home = executable_.homes[output.view.tensor].memory;
  std::vector<uint8_t> bytes(values_ ? home.bytes : 0);
  const auto scratch = std::make_unique_for_overwrite<Staging>();
  in_pieces(home.bytes, [&](uint64_t offset, uint64_t count) {
    driver_.copy_from_device(memory_, {values_ ? &bytes[offset] : scratch->data(), count},
                             home.address + offset);
  });
  if (bytes.empty()) return bytes;
  View view = output.view;
  view.tensor = 0;
  if (!is_packed(*tensor.format)) {
    if (view.axes == merged({{tensor.elements(), 1}})) return bytes;
    return rearranged(std::move(bytes), tensor.elements(), *tensor.format, view, *tensor.format);
  }
  // Only whole bytes can be picked, and what follows an odd last element must be 0.
  const View all = whole_view(0, {tensor.elements()});
  bytes = rearranged(std::move(bytes), all.elements(), DType::int4, all, DType::int8);
  bytes = rearranged(std::move(bytes), all.elements(), DType::int8, view, DType::int8);
  const View picked = whole_view(0, {view.elements()});
  return rearranged(std::move(bytes), picked.elements(), DType::int8, picked, DType::int4);
}

}  // namespace systole
