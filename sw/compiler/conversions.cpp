#include "sw/compiler/conversions.h"

#include <algorithm>
#include <cmath>
#include <optional>
#include <span>

namespace systole {
namespace {

std::span<uint8_t> arguments_in(Instruction& step) {
  return std::span(step.sources).first(info(step.function).arguments);
}

bool is_zero_point(float number) {
  return number == std::trunc(number) && number >= INT8_MIN && number <= INT8_MAX;
}

bool has_plain_bytes(const VectorOperand& tensor) {
  return tensor.dtype == DType::int8 && tensor.scale == 1;
}

/// The code ends in a copy of its result while it is edited, so any other step can be taken out.
class ConversionRemover {
 public:
  explicit ConversionRemover(VectorOperation& operation)
      : operation_(operation), code_(operation.code) {}

  void run() {
    code_.push_back({Function::copy, {static_cast<uint8_t>(kFirstResult + code_.size() - 1)}});
    if (has_plain_bytes(operation_.result)) take_into_result();
    for (size_t i = 0; i < operation_.operands.size(); ++i) {
      if (has_plain_bytes(operation_.operands[i])) take_into_operand(static_cast<uint8_t>(i));
    }
    if (code_.size() > 1) code_.pop_back();
  }

 private:
  /// The step's second argument, if it is that function of something and a constant.
  std::optional<float> constant_in(size_t place, Function function) const {
    const size_t index = code_[place].sources[1] - operation_.operands.size();
    if (code_[place].function != function || index >= operation_.constants.size())
      return std::nullopt;
    return operation_.constants[index];
  }

  /// If one step alone reads it, once and as its first argument.
  std::optional<size_t> sole_reader(size_t source) {
    std::optional<size_t> reader;
    for (size_t place = 0; place < code_.size(); ++place) {
      const auto reads = std::ranges::count(arguments_in(code_[place]), source);
      if (reads == 0) continue;
      if (reader || reads > 1 || code_[place].sources[0] != source) return std::nullopt;
      reader = place;
    }
    return reader;
  }

  /// Its readers read its first argument instead.
  void take_out(size_t place) {
    const uint8_t instead = code_[place].sources[0];
    code_.erase(code_.begin() + static_cast<ptrdiff_t>(place));
    for (Instruction& step : code_) {
      for (uint8_t& source : arguments_in(step)) {
        if (source >= kFirstResult + place)
          source = source == kFirstResult + place ? instead : static_cast<uint8_t>(source - 1);
      }
    }
  }

  /// (element − zero) · scale, where the zero may be left out.
  void take_into_operand(uint8_t operand) {
    const std::optional<size_t> first = sole_reader(operand);
    if (!first) return;
    const std::optional<float> zero = constant_in(*first, Function::subtract);
    const std::optional<size_t> last = zero ? sole_reader(kFirstResult + *first) : first;
    const std::optional<float> scale = last ? constant_in(*last, Function::multiply) : std::nullopt;
    if (!last || !scale || !is_zero_point(zero.value_or(0))) return;
    operation_.operands[operand].scale = *scale;
    operation_.operands[operand].zero = static_cast<int8_t>(zero.value_or(0));
    take_out(*last);
    if (zero) take_out(*first);
  }

  /// min(max(round(x / scale) + zero, −128), 127), likewise.
  void take_into_result() {
    const size_t end = code_.size() - 1;
    if (end < 4 || constant_in(end - 1, Function::minimum) != INT8_MAX ||
        constant_in(end - 2, Function::maximum) != INT8_MIN) {
      return;
    }
    const bool has_zero = end > 4 && constant_in(end - 3, Function::add);
    const float zero = has_zero ? constant_in(end - 3, Function::add).value_or(0) : 0;
    const size_t first = end - (has_zero ? 5 : 4);
    const std::optional<float> scale = constant_in(first, Function::divide);
    if (!scale || code_[first + 1].function != Function::round || !is_zero_point(zero)) return;
    for (size_t place = first; place < end; ++place) {
      if (sole_reader(kFirstResult + place) != place + 1) return;
    }
    operation_.result.scale = *scale;
    operation_.result.zero = static_cast<int8_t>(zero);
    for (size_t place = end; place-- > first;) take_out(place);
  }

  VectorOperation& operation_;
  std::vector<Instruction>& code_;
};

}  // namespace

void convert_in_accesses(VectorOperation& operation) {
  // Arithmetic of integers is exact as it stands.
  if (operation.result.dtype != DType::int32 && operation.code.size() > 1)
    ConversionRemover(operation).run();
}

}  // namespace systole
