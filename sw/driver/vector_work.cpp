#include "sw/driver/vector_work.h"

#include <fmt/format.h>

#include "sc_models/base/error.h"

namespace systole {
namespace {

constexpr float kNormEpsilon = 1e-5F;

struct Meaning {
  Function function;
  size_t most_operands;
  /// For the arguments that no operand gives.
  std::array<float, 4> defaults{};
};

Meaning meaning_of(VectorOp op) {
  return std::to_array<Meaning>({
      {Function::copy, 1},
      {Function::add, kMostVectorOperands},
      {Function::multiply, kMostVectorOperands, {0, 1}},
      {Function::silu, 1},
      {Function::gelu, 1},
      {Function::softmax, 1, {0, 1, 0, std::numeric_limits<float>::infinity()}},
      {Function::layer_norm, 3, {0, 1, 0, kNormEpsilon}},
      {Function::largest, 1},
  })[static_cast<size_t>(op)];
}

/// Along the rows, the columns and the window.
Sizes strides_for(uint64_t elements, const VectorShape& shape, uint64_t window) {
  if (elements == shape.rows * shape.cols * window) return {shape.cols * window, 1, shape.cols};
  if (window == 1 && elements == shape.cols) return {0, 1, 0};
  if (window == 1 && elements == shape.rows) return {1, 0, 0};
  if (window == 1 && elements == 1) return {0, 0, 0};
  throw InputError(fmt::format(
      "{}: an operand of {} elements is neither whole, nor a row, a column or one value",
      describe(shape), elements));
}

}  // namespace

VectorOperation vector_operation_of(const VectorShape& shape, DType dtype) {
  validate(shape);
  const auto [function, most_operands, defaults] = meaning_of(shape.op);
  const size_t operands = shape.operands.size();
  if (operands > most_operands)
    throw InputError(fmt::format("{}: it takes at most {}", describe(shape), most_operands));
  if (info(dtype).bits < 8 && shape.cols % 2 != 0)
    throw InputError(describe(shape) + ": rows of INT4 must have an even length");

  const bool pools = reduces(function);
  const uint64_t window = pools ? shape.steps : 1;
  VectorOperation operation{.loop = {.sizes = {shape.rows, shape.cols, window},
                                     .row_rank = works_on_rows(function) ? 1U : 0U},
                            .constants = {defaults.begin(), defaults.end()}};
  const auto tensor = [&](uint64_t elements, Sizes strides) {
    strides.resize(pools ? 3 : 2);
    return VectorOperand{{{0, row_bytes(dtype, elements)}}, dtype, 1, std::move(strides)};
  };
  operation.loop.sizes.resize(pools ? 3 : 2);
  operation.result = tensor(shape.rows * shape.cols, {shape.cols, 1, 0});
  for (const uint64_t elements : shape.operands)
    operation.operands.push_back(tensor(elements, strides_for(elements, shape, window)));

  Instruction& first = operation.code.emplace_back(Instruction{function});
  for (size_t i = 0; i < info(function).arguments; ++i)
    first.sources[i] = static_cast<uint8_t>(i < operands ? i : operands + i);
  for (size_t i = info(function).arguments; i < operands; ++i) {
    const auto so_far = static_cast<uint8_t>(kFirstResult + operation.code.size() - 1);
    operation.code.push_back({function, {so_far, static_cast<uint8_t>(i)}});
  }
  return operation;
}

}  // namespace systole
