#include "sw/compiler/operation.h"

#include <algorithm>

namespace systole {

const SideOperand* Operation::side(op::Side which) const {
  const auto found = std::ranges::find(sides, which, &SideOperand::side);
  return found == sides.end() ? nullptr : &*found;
}

bool Operation::can_join_groups(uint64_t count) const {
  const auto* batched = std::get_if<BatchedGemmShape>(&shape);
  if (count == 1 || (batched == nullptr && !tail)) return true;
  const auto [m, n, k] = product_of(shape);
  if (std::min({info(b_dtype()).bits, info(output_dtype).bits}) < 8 && (n % 2 != 0 || k % 2 != 0))
    return false;
  // Scales are found by a block's rows and columns, so its groups must lie side by side.
  const auto suits = [&, cols = n](const SideOperand& one) {
    if (one.side == op::Side::row_scales) return batched == nullptr && d.has_adjoining_groups(cols);
    return one.matrix.has_adjoining_groups(cols) &&
           (goes_with_b(one.side) ? b : d).has_adjoining_groups(cols);
  };
  if (!std::ranges::all_of(sides, suits)) return false;
  const auto can_join = [&](const MatrixOperand* operand) {
    return operand->rows.size() < kMostRowAxes &&
           (operand->groups.size() <= 1 || operand->groups.back().size % count == 0);
  };
  // A store has one bias for each of its columns, so groups with their own must lie side by side.
  const bool has_own_biases = bias && !bias->groups.empty() && bias->groups.back().stride != 0;
  if (has_own_biases && !d.has_adjoining_groups(n)) return false;
  return std::ranges::all_of(matrices_in(*this), can_join);
}

std::vector<const MatrixOperand*> matrices_in(const Operation& operation) {
  std::vector<const MatrixOperand*> matrices{&operation.a, &operation.b};
  if (operation.c) matrices.push_back(&*operation.c);
  if (operation.bias) matrices.push_back(&*operation.bias);
  for (const SideOperand& side : operation.sides) matrices.push_back(&side.matrix);
  for (size_t i = 0; operation.tail && i < operation.tail->operands.size(); ++i) {
    if (i != operation.tail->own) matrices.push_back(&operation.tail->operands[i].matrix);
  }
  matrices.push_back(&operation.d);
  return matrices;
}

Operation with_dense_operands(Operation operation) {
  const Shape& shape = operation.shape;
  const uint64_t groups = groups_of(shape);
  const auto lay_out = [&](MatrixOperand& operand, const Matrix& whole, DType dtype) {
    const Matrix matrix = whole.transposed_if(operand.transposed);
    operand.rows = {{matrix.rows, row_bytes(dtype, matrix.cols) * 8 / info(dtype).bits}};
    operand.groups = merged({{groups, matrix.cols / groups}});
    operand.place.extent.bytes = matrix.bytes(dtype);
  };
  const DType sum = operation.arithmetic().sum_dtype();
  lay_out(operation.a, input_matrix(shape), operation.dtype);
  lay_out(operation.b, operation.b_matrix(), operation.b_dtype());
  for (SideOperand& side : operation.sides) {
    const auto [rows, cols] = operation.b_matrix();
    if (goes_with_b(side.side)) lay_out(side.matrix, {ceil_div(rows, side.run), cols}, side.dtype);
    if (side.side == op::Side::col_scales) lay_out(side.matrix, {1, cols}, side.dtype);
  }
  lay_out(operation.d, output_matrix(shape), operation.output_dtype);
  if (operation.c) lay_out(*operation.c, output_matrix(shape), sum);
  if (operation.bias) lay_out(*operation.bias, {1, output_matrix(shape).cols}, sum);
  return operation;
}

uint64_t Loop::taps() const {
  uint64_t taps = 1;
  for (const std::optional<ConvAxis>& axis : windows)
    taps = saturating_product({taps, axis ? axis->filter : 1});
  return taps;
}

std::vector<const AttentionOperand*> operands_in(const AttentionOperation& operation) {
  std::vector operands{&operation.queries, &operation.keys, &operation.values};
  for (const auto* more :
       {&operation.keep, &operation.bias, &operation.sinks, &operation.key_scales,
        &operation.value_scales, &operation.score_factors, &operation.result_factors}) {
    if (*more) operands.push_back(&**more);
  }
  operands.push_back(&operation.result);
  return operands;
}

std::vector<Place*> places_of(AnyOperation& operation) {
  std::vector<Place*> places;
  if (const auto* attention = std::get_if<AttentionOperation>(&operation)) {
    for (const AttentionOperand* operand : operands_in(*attention))
      places.push_back(const_cast<Place*>(&operand->place));
    return places;
  }
  if (auto* vector = std::get_if<VectorOperation>(&operation)) {
    for (VectorOperand& operand : vector->operands) places.push_back(&operand.place);
    if (vector->lookup) places.push_back(&vector->lookup->indices.place);
    places.push_back(&vector->result.place);
    return places;
  }
  for (const MatrixOperand* matrix : matrices_in(std::get<Operation>(operation)))
    places.push_back(const_cast<Place*>(&matrix->place));
  return places;
}

std::vector<const Place*> places_of(const AnyOperation& operation) {
  const std::vector<Place*> places = places_of(const_cast<AnyOperation&>(operation));
  return {places.begin(), places.end()};
}

bool may_be_on_chip(const AnyOperation& operation, size_t place) {
  if (std::holds_alternative<AttentionOperation>(operation)) return true;
  const bool is_output = place + 1 == places_of(operation).size();
  const auto* vector = std::get_if<VectorOperation>(&operation);
  if (vector == nullptr) {
    const auto& product = std::get<Operation>(operation);
    return place < 2 || place >= 2U + (product.c ? 1 : 0) + (product.bias ? 1 : 0);
  }
  if (!vector->lookup) return true;
  return vector->lookup->of_result ? place < vector->operands.size() : is_output;
}

uint64_t offset_of(const Axes& axes, uint64_t index) {
  uint64_t offset = 0;
  for (auto axis = axes.rbegin(); axis != axes.rend(); ++axis) {
    offset += index % axis->size * axis->stride;
    index /= axis->size;
  }
  return offset;
}

uint64_t set_levels(RowPattern& pattern, const Axes& rows, DType dtype) {
  for (size_t level = 0; level + 1 < rows.size(); ++level) {
    const Axis& axis = rows[rows.size() - 1 - level];
    pattern.counts.at(level) = static_cast<uint32_t>(axis.size);
    pattern.pitches_bytes.at(level) = row_bytes(dtype, axis.stride);
  }
  return rows.empty() ? 0 : row_bytes(dtype, rows.front().stride);
}

}  // namespace systole
