#include "sc_models/numerics/vector_registers.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <utility>

#include "sc_models/base/arithmetic.h"
#include "sc_models/numerics/epilogue.h"
#include "sc_models/numerics/strided_copy.h"

namespace systole {
namespace {

static_assert(kMostVectorAxes <= kMostCopyAxes);

constexpr size_t kArraysBeforeInputs = 2;
constexpr size_t kLineBytes = 64;

/// From a tensor to the dense order of a tile.
std::array<CopyAxis, kMostVectorAxes> into_tile(const LoopNest& tile, size_t tensor) {
  std::array<CopyAxis, kMostVectorAxes> axes;
  uint64_t dense_stride = 1;
  for (size_t i = tile.axes().size(); i-- > 0;) {
    const LoopNest::Axis& axis = tile.axes()[i];
    axes[i] = {axis.size, axis.strides[tensor], dense_stride};
    dense_stride *= axis.size;
  }
  return axes;
}

}  // namespace

void VectorRegisters::begin(const VectorProgram& program, const VectorArgs& args,
                            size_t most_points) {
  program_ = &program;
  args_ = &args;
  held_ = {};
  clipped_ = 0;
  pitch_ = round_up(most_points, kSpareLanes) + kSpareLanes;
  const size_t operands = program.operands.size();
  const size_t arrays =
      kArraysBeforeInputs + operands + program.constants.size() + program.code.size();
  storage_.resize(std::max(storage_.size(), arrays * pitch_ + kLineBytes / sizeof(float)));
  aligned_ =
      storage_.data() + -reinterpret_cast<uintptr_t>(storage_.data()) % kLineBytes / sizeof(float);

  if (program.result.scale != 1) std::fill_n(aligned_ + pitch_, pitch_, program.result.scale);
  for (size_t i = 0; i < program.constants.size(); ++i)
    std::fill_n(array(operands + i), pitch_, program.constants[i]);
}

size_t VectorRegisters::place_of(size_t source) const {
  const size_t inputs = program_->operands.size() + program_->constants.size();
  return source < kFirstResult ? source : source - kFirstResult + inputs;
}

float* VectorRegisters::array(size_t source) {
  return aligned_ + (kArraysBeforeInputs + place_of(source)) * pitch_;
}

LaneArguments VectorRegisters::arguments_of(const Instruction& instruction) {
  LaneArguments arguments{};
  for (size_t i = 0; i < info(instruction.function).arguments; ++i)
    arguments[i] = array(instruction.sources[i]);
  return arguments;
}

LaneArguments VectorRegisters::evaluate(const LoopNest& tile) {
  const size_t count = tile.points();
  for (size_t i = 0; i < program_->operands.size(); ++i) {
    Held wanted{tile.offset(i)};
    for (size_t word = 0; const LoopNest::Axis& axis : tile.axes()) {
      wanted.sizes_and_strides[word++] = axis.size;
      wanted.sizes_and_strides[word++] = axis.strides[i];
    }
    if (std::exchange(held_[i], wanted) == wanted) continue;
    const VectorAccess& operand = program_->operands[i];
    decode_elements(operand.dtype, operand.zero == 0 ? operand.scale : 1, gather(tile, i), count,
                    array(i));
    if (operand.zero == 0) continue;
    for (float& value : std::span(array(i), count))
      value = (value - static_cast<float>(operand.zero)) * operand.scale;
  }
  const std::vector<Instruction>& code = program_->code;
  for (size_t i = 0; i + 1 < code.size(); ++i)
    apply_function(code[i].function, arguments_of(code[i]), count, array(kFirstResult + i));
  return arguments_of(code.back());
}

void VectorRegisters::write(const LoopNest& tile, const float* values) {
  const VectorAccess& result = program_->result;
  const size_t count = tile.points();
  if (result.scale != 1) {
    apply_function(Function::divide, {values, aligned_ + pitch_}, count, results());
    values = results();
  }
  const auto convert = [&](size_t length) {
    return apply_epilogue({.sum = DType::fp32, .output = result.dtype, .zero = result.zero},
                          reinterpret_cast<const uint32_t*>(values), {}, 1, length, aligned_);
  };
  // Whole vectors are quickest, but what is clipped in the spare lanes must not count.
  if (convert(round_up(count, kSpareLanes)) > 0) clipped_ += convert(count);
  scatter(tile, reinterpret_cast<const uint8_t*>(aligned_));
}

void VectorRegisters::copy_bits(const LoopNest& tile, size_t operand) {
  scatter(tile, gather(tile, operand));
}

void VectorRegisters::compute_integers(const LoopNest& tile) {
  const size_t count = tile.points();
  const std::vector<Instruction>& code = program_->code;
  integers_.resize(place_of(kFirstResult + code.size()) * count);
  double* next = integers_.data();
  for (size_t operand = 0; operand < program_->operands.size(); ++operand) {
    const DType dtype = program_->operands[operand].dtype;
    const uint8_t* elements = gather(tile, operand);
    for (size_t i = 0; i < count; ++i, elements += bytes_of(dtype)) {
      uint32_t element = 0;
      std::memcpy(&element, elements, bytes_of(dtype));
      *next++ = info(dtype).decode(element);
    }
  }
  for (const float constant : program_->constants) next = std::fill_n(next, count, constant);
  for (const Instruction& step : code) {
    const double* a = &integers_[place_of(step.sources[0]) * count];
    const double* b = &integers_[place_of(step.sources[1]) * count];
    next = std::transform(a, a + count, b, next, [&](double x, double y) {
      if (step.function == Function::multiply) return x * y;
      return step.function == Function::add ? x + y : x - y;
    });
  }
  auto* results = reinterpret_cast<uint8_t*>(aligned_);
  for (size_t i = 0; const double value : std::span(next - count, count)) {
    const int32_t whole = to_integer<32>(value);
    clipped_ += std::isfinite(value) && whole != value ? 1 : 0;
    std::memcpy(results + i++ * sizeof whole, &whole, sizeof whole);
  }
  scatter(tile, results);
}

const uint8_t* VectorRegisters::gather(const LoopNest& tile, size_t operand) {
  const DType dtype = program_->operands[operand].dtype;
  const auto axes = into_tile(tile, operand);
  auto* dense = reinterpret_cast<uint8_t*>(aligned_);
  if (is_packed(dtype)) {
    unpack_strided(axes, args_->operands[operand], tile.offset(operand), dense);
    return dense;
  }
  const uint8_t* first = args_->operands[operand] + tile.offset(operand) * bytes_of(dtype);
  const auto is_dense = [](const CopyAxis& axis) {
    return axis.size == 1 || axis.from_stride == axis.to_stride;
  };
  if (std::ranges::all_of(axes, is_dense)) return first;
  copy_strided(bytes_of(dtype), axes, first, dense);
  return dense;
}

void VectorRegisters::scatter(const LoopNest& tile, const uint8_t* elements) const {
  const DType dtype = program_->result.dtype;
  const uint64_t offset = tile.offset(LoopNest::kResult);
  auto axes = into_tile(tile, LoopNest::kResult);
  for (CopyAxis& axis : axes) std::swap(axis.from_stride, axis.to_stride);
  if (is_packed(dtype)) return pack_strided(axes, elements, args_->result, offset);
  copy_strided(bytes_of(dtype), axes, elements, args_->result + offset * bytes_of(dtype));
}

}  // namespace systole
