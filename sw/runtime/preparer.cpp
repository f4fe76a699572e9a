#include "sw/runtime/preparer.h"

#include <algorithm>
#include <utility>

#include "sw/compiler/loops.h"

namespace systole {

Preparer::Preparer(const Schedule& schedule)
    : graph_(schedule.graph),
      nodes_(schedule.preparation),
      uses_(find_uses(graph_, nodes_)),
      host_(graph_.tensors) {}

std::span<uint8_t> Preparer::piece_of(TensorId tensor, uint64_t offset, uint64_t bytes) {
  if (const View* source = converted_from(tensor)) {
    const Tensor& made = graph_.tensors[tensor];
    const uint32_t element_bytes = bytes_of(format_of(made));
    View piece = whole_view(source->tensor, {bytes / element_bytes});
    piece.offset = source->offset + offset / element_bytes;
    buffer_ = host_.read(piece, format_of(made), made.scale, std::move(buffer_));
    return buffer_;
  }
  if (offset == 0) make_whole(tensor);
  return std::span(buffer_).subspan(offset, bytes);
}

const View* Preparer::converted_from(TensorId tensor) const {
  const Tensor& made = graph_.tensors[tensor];
  if (uses_[tensor].writers.size() != 1 || is_packed(format_of(made))) return nullptr;
  const Node& node = nodes_[uses_[tensor].writers.front()];
  const View& source = node.inputs[0];
  const Axes run{{made.elements(), 1}};
  const bool is_given = !std::holds_alternative<std::monostate>(graph_.tensor_of(source).values);
  return function_of(node) == Function::copy && is_given && source.axes == run &&
                 node.output.axes == run
             ? &source
             : nullptr;
}

void Preparer::make_whole(TensorId tensor) {
  buffer_.clear();  // What no node writes is 0, as state without values is.
  host_.written[tensor] = std::move(buffer_);
  for (const size_t index : take_nodes_behind(tensor)) {
    host_.run(nodes_[index]);
    for (const View& input : nodes_[index].inputs) {
      uses_[input.tensor].readers.pop_back();
      if (uses_[input.tensor].readers.empty()) host_.written.erase(input.tensor);
    }
  }
  buffer_ = std::move(host_.written.extract(tensor).mapped());
}

std::vector<size_t> Preparer::take_nodes_behind(TensorId tensor) {
  std::vector<size_t> found = std::exchange(uses_[tensor].writers, {});
  for (size_t i = 0; i < found.size(); ++i) {
    for (const View& input : nodes_[found[i]].inputs) {
      for (const size_t writer : std::exchange(uses_[input.tensor].writers, {}))
        found.push_back(writer);
    }
  }
  std::ranges::sort(found);
  return found;
}

}  // namespace systole
