#include "sw/compiler/tail.h"

#include <algorithm>
#include <numeric>

namespace systole {
namespace {

/// Enough to hide a strip's commands, and little beside a layer's other buffers.
constexpr uint64_t kStripBytes = 10 * kKiB;

View walk_of(const VectorOperand& tensor, const Loop& loop) {
  View view{.shape = loop.sizes};
  for (size_t axis = 0; axis < loop.rank(); ++axis)
    view.axes.push_back({loop.sizes[axis], tensor.strides[axis]});
  view.axes = merged(view.axes);
  return view;
}

/// As groups × M × N.
View output_of(const Operation& product) {
  const Dims whole = dims_of(product.shape);
  Axes axes = product.d.groups;
  axes.insert(axes.end(), product.d.rows.begin(), product.d.rows.end());
  axes.push_back({whole.n, 1});
  return {.axes = merged(axes), .shape = {whole.groups, whole.m, whole.n}};
}

/// `order` has, for each of the product's outputs, its place in the reader's loop.
std::optional<Tail::Operand> as_matrix(const VectorOperand& tensor, const Loop& loop,
                                       const View& order) {
  const std::optional<View> view = compose(order, walk_of(tensor, loop));
  const auto dimensions = view ? dimensions_of(*view) : std::nullopt;
  if (!dimensions || info(tensor.dtype).bits < 8) return std::nullopt;
  const Axes& groups = (*dimensions)[0];
  const Axes& rows = (*dimensions)[1];
  const Axes& cols = (*dimensions)[2];
  const auto repeats = [](const Axes& axes) { return axes.size() == 1 && axes[0].stride == 0; };
  const bool is_run = cols.empty() || (cols.size() == 1 && cols[0].stride <= 1);
  if (!is_run || rows.size() > kMostRowAxes) return std::nullopt;
  if (!groups.empty() && (repeats(rows) || repeats(cols))) return std::nullopt;
  return Tail::Operand{{tensor.place, rows, groups},
                       tensor.dtype,
                       tensor.scale,
                       !repeats(rows),
                       !repeats(cols),
                       tensor.zero};
}

uint64_t widest_bytes(const Operation& operation) {
  uint64_t bytes = bytes_of(operation.output_dtype);
  for (const Tail::Operand& operand : operation.tail.value().operands)
    bytes = std::max<uint64_t>(bytes,
                               operand.has_rows && operand.has_cols ? bytes_of(operand.dtype) : 0);
  return bytes;
}

}  // namespace

std::optional<Operation> with_tail(Operation product, const VectorOperation& reader, size_t own) {
  const Loop& loop = reader.loop;
  if (product.tail || !reader.is_element_wise() || own >= reader.operands.size())
    return std::nullopt;
  const VectorOperand& input = reader.operands[own];
  const View output = output_of(product);
  const View walk = walk_of(input, loop);
  if (input.place.extent != product.d.place.extent || input.dtype != product.output_dtype ||
      !output.covers(output.span()) || !walk.covers(output.span())) {
    return std::nullopt;
  }
  const std::optional<View> order = compose(output, inverse(walk));
  const auto result = order ? as_matrix(reader.result, loop, *order) : std::nullopt;
  if (!result) return std::nullopt;

  Tail tail{.own = own,
            .constants = reader.constants,
            .code = reader.code,
            .result_scale = result->scale,
            .result_zero = result->zero};
  for (const VectorOperand& tensor : reader.operands) {
    const std::optional<Tail::Operand> operand = as_matrix(tensor, loop, *order);
    if (!operand) return std::nullopt;
    tail.operands.push_back(*operand);
  }
  product.tail = std::move(tail);
  product.d = result->matrix;
  product.output_dtype = result->dtype;
  return product;
}

uint64_t strip_rows(const Operation& operation, const Dims& block) {
  const uint64_t row = saturating_product({block.groups, block.n, widest_bytes(operation)});
  return ceil_div(block.m, ceil_div(block.m, std::max<uint64_t>(kStripBytes / row, 1)));
}

std::vector<uint64_t> strip_bytes(const Operation& operation, const Dims& block) {
  const uint64_t rows = strip_rows(operation, block);
  const uint64_t cols = block.groups * block.n;
  const auto in_words = [](const Matrix& matrix, DType dtype) {
    return round_up(matrix.bytes(dtype), kSumBytes);
  };
  std::vector<uint64_t> bytes;
  for (const Tail::Operand& operand : operation.tail.value().operands)
    bytes.push_back(
        in_words({operand.has_rows ? rows : 1, operand.has_cols ? cols : 1}, operand.dtype));
  bytes.push_back(in_words({rows, cols}, operation.output_dtype));
  return bytes;
}

uint64_t tail_bytes(const Operation& operation, const Dims& block) {
  if (!operation.tail) return 0;
  const std::vector<uint64_t> each = strip_bytes(operation, block);
  return kStripSlots * std::accumulate(each.begin(), each.end(), uint64_t{0});
}

}  // namespace systole
