#include "sw/runtime/host_nodes.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>

#include "sc_models/base/text.h"
#include "sw/compiler/loops.h"
#include "sw/compiler/passes/uses.h"
#include "sw/compiler/vector_plan.h"

namespace systole {
namespace {

/// Values that no file holds are made about so many at a time, to stay in the cache.
constexpr uint64_t kBandElements = uint64_t{1} << 17;
/// A band that is transposed should still fill whole cache lines.
constexpr uint64_t kLeastBandRows = 64;

/// The first operand goes by in bands, and the kernel takes only the innermost axes.
Sizes box_of(const VectorOperation& operation) {
  Sizes box = operation.loop.sizes;
  if (!operation.operands.empty() && operation.loop.first_row_axis() > 0) {
    const auto strides =
        std::span(operation.operands[0].strides).first(operation.loop.first_row_axis());
    const auto widest = std::ranges::max_element(strides);
    const uint64_t rows = round_up(ceil_div(kBandElements, *widest + 1), kLeastBandRows);
    uint64_t& side = box[widest - strides.begin()];
    side = std::min(side, rows);
  }
  for (size_t axis = 0; axis + kMostVectorAxes < box.size(); ++axis) box[axis] = 1;
  return box;
}

}  // namespace

void HostNodes::run(const Node& node) {
  if (std::holds_alternative<op::Gather>(node.op)) return gather(node);
  evaluate(node);
}

std::vector<uint8_t> HostNodes::read(View view, DType format, float scale,
                                     std::vector<uint8_t> buffer) {
  if (view.elements() == 0) return {};
  view.shape.clear();
  for (const Axis& axis : view.axes) view.shape.push_back(axis.size);
  const TensorId dense = graph_.add({.shape = view.shape, .format = format, .scale = scale});
  written[dense] = std::move(buffer);
  evaluate(copy_node({}, view, whole_view(dense, view.shape)));
  graph_.tensors.pop_back();
  return std::move(written.extract(dense).mapped());
}

void HostNodes::gather(const Node& node) {
  const View& table = node.inputs[0];
  const Kind kind = graph_.tensor_of(table).kind;
  const std::vector<uint8_t> rows = read(table, format_of({.kind = kind}));
  const std::vector<uint8_t> indices = read(node.inputs[1], DType::int32);
  const auto count = static_cast<int64_t>(table.shape[0]);
  const size_t bytes = rows.size() / table.shape[0];
  std::vector<uint8_t> picked;
  for (size_t at = 0; at < indices.size(); at += sizeof(int32_t)) {
    int32_t index = 0;
    std::memcpy(&index, &indices[at], sizeof index);
    if (index < -count || index >= count) {
      throw InputError(fmt::format("{}: the index {} is outside a table of {} rows",
                                   in_quotes(node.label.name), index, count));
    }
    const uint8_t* row = &rows[(index < 0 ? index + count : index) * bytes];
    picked.insert(picked.end(), row, row + bytes);
  }
  const TensorId dense = graph_.add({.shape = node.output.shape, .kind = kind});
  written[dense] = std::move(picked);
  evaluate(copy_node({}, whole_view(dense, node.output.shape), node.output));
  written.erase(dense);
  graph_.tensors.pop_back();
}

void HostNodes::evaluate(const Node& node) {
  std::vector<TensorId> tensors;
  const VectorOperation operation = lower_vector(node, graph_, tensors);
  const Tensor& output = graph_.tensor_of(node.output);
  written[node.output.tensor].resize(row_bytes(format_of(output), output.elements()));
  Sizes starts;
  for (const View& input : node.inputs) {
    if (!graph_.number_in(input)) starts.push_back(input.offset);
  }
  starts.push_back(node.output.offset);

  const Sizes& whole = operation.loop.sizes;
  const Sizes box = box_of(operation);
  const std::vector<const VectorOperand*> operands = tensors_of(operation);
  uint64_t boxes = 1;
  for (size_t axis = 0; axis < whole.size(); ++axis) boxes *= ceil_div(whole[axis], box[axis]);
  for (uint64_t number = 0; number < boxes; ++number) {
    Sizes offsets = starts;
    Sizes sizes(whole.size());
    uint64_t rest = number;
    for (size_t axis = 0; axis < whole.size(); ++axis) {
      const uint64_t first = rest % ceil_div(whole[axis], box[axis]) * box[axis];
      rest /= ceil_div(whole[axis], box[axis]);
      sizes[axis] = std::min(box[axis], whole[axis] - first);
      for (size_t i = 0; i < operands.size(); ++i) offsets[i] += first * operands[i]->strides[axis];
    }
    run_box(operation, tensors, offsets, sizes);
  }
}

void HostNodes::run_box(const VectorOperation& operation, const std::vector<TensorId>& tensors,
                        const Sizes& offsets, const Sizes& sizes) {
  const size_t rank = std::min(sizes.size(), kMostVectorAxes);
  const auto access = [&](const VectorOperand& operand, DType dtype) {
    VectorAccess made{dtype, operand.scale, {}, operand.zero};
    std::ranges::copy(std::span(operand.strides).last(rank), made.strides.begin());
    return made;
  };
  VectorProgram program{.constants = operation.constants,
                        .code = operation.code,
                        .result = access(operation.result, operation.result.dtype),
                        .rank = static_cast<uint8_t>(rank),
                        .row_rank = static_cast<uint8_t>(operation.loop.row_rank)};
  VectorArgs args{.result =
                      &written[tensors.back()][row_bytes(operation.result.dtype, offsets.back())]};
  std::ranges::copy(std::span(sizes).last(rank), args.sizes.begin());
  for (size_t i = 0; i < operation.operands.size(); ++i) {
    const VectorOperand& operand = operation.operands[i];
    Elements elements{operand.dtype};
    if (const auto found = written.find(tensors[i]); found != written.end()) {
      elements.bytes = &found->second[row_bytes(operand.dtype, offsets[i])];
    } else {
      uint64_t span = 1;
      for (size_t axis = 0; axis < sizes.size(); ++axis)
        span += (sizes[axis] - 1) * operand.strides[axis];
      elements = elements_of(graph_.tensors[tensors[i]].values, offsets[i], span, scratch_.at(i));
    }
    program.operands.push_back(access(operand, elements.dtype));
    args.operands.at(i) = elements.bytes;
  }
  clipped += kernel_.run(program, args);
}

}  // namespace systole
