#include "tb/cosim/stimulus.h"

#include <algorithm>

#include "sc_models/numerics/formats.h"

namespace systole {
namespace {

template <typename Bits>
std::vector<Bits> with_both_signs(std::vector<Bits> magnitudes) {
  constexpr auto kSign = static_cast<Bits>(Bits{1} << (8 * sizeof(Bits) - 1));
  for (const Bits magnitude : std::vector(magnitudes)) magnitudes.push_back(magnitude | kSign);
  return magnitudes;
}

template <typename Bits>
Bits pick(Random& random, const std::vector<Bits>& values) {
  return values[random.between(0, static_cast<uint32_t>(values.size() - 1))];
}

/// A run of ones makes a long carry, and a lone one makes a tie.
uint32_t draw_fraction(Random& random, uint32_t bits) {
  const uint32_t all = (1U << bits) - 1;
  const uint32_t lone = 1U << random.between(0, bits);
  const uint32_t other = 1U << random.between(0, bits);
  const uint32_t any = random.bits();
  return all & random.among({any, any, any, 0U, lone, lone | other, lone - other, all});
}

}  // namespace

TileStimulus whole_tile(uint32_t rows, uint32_t cols, DType dtype, uint32_t depth) {
  return {dtype, depth, std::vector<uint8_t>(rows, 1), std::vector<uint8_t>(cols, 1)};
}

void draw_lanes(Random& random, std::vector<uint8_t>& valid) {
  const auto lanes = static_cast<uint32_t>(valid.size());
  const uint32_t first_few = random.between(1, lanes);
  const uint32_t count = random.one_in(16) ? 0 : random.among({first_few, first_few, lanes});
  const bool is_scattered = random.one_in(3);
  for (uint32_t lane = 0; lane < lanes; ++lane)
    valid[lane] = (is_scattered ? random.one_in(2) : lane < count) ? 1 : 0;
}

const std::vector<uint16_t>& corner_operands(DType dtype) {
  // Zero; the least and greatest subnormal; the least normal; a half; just under 1, 1, just over;
  // 1.5; the greatest; infinity; a signalling and a quiet NaN; and, for BF16, the square roots of
  // FP32's limits.
  static const auto fp16 =
      with_both_signs<uint16_t>({0, 1, 0x03FF, 0x0400, 0x3800, 0x3BFF, 0x3C00, 0x3C01, 0x3E00,
                                 0x7BFF, 0x7C00, 0x7C01, 0x7E00});
  static const auto bf16 =
      with_both_signs<uint16_t>({0, 1, 0x007F, 0x0080, 0x3F00, 0x3F7F, 0x3F80, 0x3F81, 0x3FC0,
                                 0x7F7F, 0x7F80, 0x7F81, 0x7FC0, 0x1A00, 0x2000, 0x5F80});
  static const std::vector<uint16_t> int8{0, 1, 0x7F, 0x80, 0x81, 0xFF};
  if (dtype == DType::int8) return int8;
  return dtype == DType::fp16 ? fp16 : bf16;
}

const std::vector<uint32_t>& corner_sums(DType dtype) {
  static const auto floats = with_both_signs<uint32_t>(
      {0, 1, 0x007FFFFF, 0x00800000, 0x33800000, 0x3F7FFFFF, 0x3F800000, 0x3F800001, 0x4B800000,
       0x4B800001, 0x7F7FFFFF, 0x7F800000, 0x7F800001, 0x7FC00000});
  static const auto integers = with_both_signs<uint32_t>({0, 1, 0xFFFF, 0x7FFFFFFF});
  return dtype == DType::int8 ? integers : floats;
}

uint16_t draw_operand(Random& random, DType dtype, OperandMix values) {
  if (values == OperandMix::special && random.percent(25))
    return pick(random, corner_operands(dtype));
  const auto bits = static_cast<uint16_t>(random.bits());
  if (values == OperandMix::near_one) {
    if (dtype == DType::int8) return bits | 1;
    return dtype == DType::fp16 ? (bits & 0x83FF) | 0x3C00 : (bits & 0x807F) | 0x3F80;
  }
  if (values == OperandMix::special || dtype == DType::int8) return bits;
  if (dtype == DType::bf16) return static_cast<uint16_t>((bits & 0x8FFF) + 0x3800);
  return (bits & 0x7C00) == 0x7C00 ? bits ^ 0x4000 : bits;
}

uint32_t draw_sum(Random& random, DType dtype, OperandMix values) {
  if (values == OperandMix::special && random.percent(40)) return pick(random, corner_sums(dtype));
  const uint32_t bits = random.bits();
  if (values == OperandMix::special || dtype == DType::int8) return bits;
  return values == OperandMix::near_one ? (bits & 0x807FFFFF) | 0x3F800000
                                        : (bits & 0x8FFFFFFF) + 0x38000000;
}

uint16_t draw_hard_operand(Random& random, DType dtype) {
  const bool is_fp16 = dtype == DType::fp16;
  const uint32_t fraction_bits = is_fp16 ? 10 : 7;
  uint32_t exponent = random.between(0, is_fp16 ? 31 : 255);
  // Two of these put a BF16 product at an end of FP32's range.
  if (!is_fp16 && random.percent(50))
    exponent = random.percent(70) ? random.between(48, 66) : random.between(188, 192);
  if (random.percent(5)) exponent = 0;
  const uint32_t sign = random.bits() & 0x8000;
  return static_cast<uint16_t>(sign | exponent << fraction_bits |
                               draw_fraction(random, fraction_bits));
}

uint32_t draw_hard_sum(Random& random, DType dtype, uint16_t a, uint16_t b) {
  const auto widen = dtype == DType::fp16 ? fp16_to_float : bf16_to_float;
  const uint32_t product = float_to_bits(widen(a) * widen(b));
  const uint32_t kind = random.between(1, 10);
  if (kind == 1) return draw_sum(random, dtype, OperandMix::special);
  if (kind <= 3) {  // All but the last few bits cancel.
    const uint32_t reach = 1U << random.between(0, 22);
    return (product ^ 0x80000000) + random.between(0, 2 * reach) - reach;
  }
  const int near_product = static_cast<int>((product >> 23 & 0xFF) + random.between(0, 60)) - 30;
  const uint32_t sign = random.bits() & 0x80000000;
  return sign | static_cast<uint32_t>(std::clamp(near_product, 0, 254)) << 23 |
         draw_fraction(random, 23);
}

}  // namespace systole
