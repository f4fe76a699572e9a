#pragma once

#include <array>
#include <bit>
#include <cmath>
#include <cstdint>

#include "sc_models/numerics/dtype.h"

// The arithmetic restated by slow and obvious means that share no code with the model.
namespace systole::reference {

/// A floating-point format narrower than FP32.
struct Format {
  int fraction_bits;
  int bias;
  int sign;
  int infinity;  ///< The first pattern that is not finite. If that is NaN, the format saturates.
  int nan;
  int unused_bits = 0;  ///< Below those patterns, in memory.

  /// The value of unsigned `bits`, reading infinity as one more finite number.
  double magnitude(int bits) const {
    const int one = 1 << fraction_bits;
    const int exponent = bits / one;
    if (exponent == 0) return std::ldexp(bits, 1 - bias - fraction_bits);
    return std::ldexp(one + bits % one, exponent - bias - fraction_bits);
  }

  /// A rounded magnitude's bits in memory.
  uint32_t stored(int bits, bool negative = false) const {
    if (bits == nan) --bits;
    return static_cast<uint32_t>(bits + (negative ? sign : 0)) << unused_bits;
  }

  float decode(uint32_t in_memory) const {
    const auto bits = static_cast<int>(in_memory >> unused_bits);
    const int low = bits % sign;
    if (low > infinity || low == nan) return NAN;
    const float value = low == infinity ? INFINITY : static_cast<float>(magnitude(low));
    return bits == low ? value : -value;
  }

  /// Searches for the two neighbours of `value` and takes the nearer, or else the even one.
  uint32_t encode(double value) const {
    if (std::isnan(value)) return nan << unused_bits;
    const double size = std::abs(value);
    int below = 0;
    for (int step = sign / 2; step > 0; step /= 2) {
      if (below + step < infinity && magnitude(below + step) <= size) below += step;
    }
    const double middle = (magnitude(below) + magnitude(below + 1)) / 2;
    const bool up = size > middle || (size == middle && below % 2 == 1);
    return stored(below + (up ? 1 : 0), std::signbit(value));
  }
};

inline constexpr Format kFp16{10, 15, 0x8000, 0x7C00, 0x7E00};
inline constexpr Format kBf16{7, 127, 0x8000, 0x7F80, 0x7FC0};
inline constexpr Format kTf32{10, 127, 0x40000, 0x3FC00, 0x3FE00, 13};
inline constexpr Format kE4m3{3, 7, 0x80, 0x7F, 0x7F};
inline constexpr Format kE5m2{2, 15, 0x80, 0x7C, 0x7E};

inline const Format& format_of(DType type) {
  if (type == DType::tf32) return kTf32;
  if (type == DType::e4m3) return kE4m3;
  if (type == DType::e5m2) return kE5m2;
  return type == DType::fp16 ? kFp16 : kBf16;
}

inline uint32_t fp32_bits(float value) {
  return std::isnan(value) ? 0x7FC00000 : std::bit_cast<uint32_t>(value);
}

inline constexpr std::array kE2m1{0.0F, 0.5F, 1.0F, 1.5F, 2.0F, 3.0F, 4.0F, 6.0F};

/// Of any float type.
inline float decode_float(DType type, uint32_t bits) {
  if (type == DType::fp32) return std::bit_cast<float>(bits);
  if (type == DType::mxfp4) return bits < 8 ? kE2m1[bits] : -kE2m1[bits - 8];
  if (type == DType::e8m0)
    return bits == 255 ? NAN : std::ldexp(1.0F, static_cast<int>(bits) - 127);
  return format_of(type).decode(bits);
}

inline uint32_t encode_float(DType type, double value) {
  if (type == DType::fp32) return fp32_bits(static_cast<float>(value));
  if (type != DType::mxfp4 && type != DType::e8m0) return format_of(type).encode(value);
  const double size = std::abs(value);
  uint32_t code = 0;
  if (type == DType::e8m0) {
    while (code < 255 && !(size < std::ldexp(1, static_cast<int>(code) - 126))) ++code;
    return code;
  }
  if (std::isnan(value)) return 0;
  const auto middle = [](uint32_t below) { return (kE2m1[below] + kE2m1[below + 1]) / 2; };
  while (code < 7 && (size > middle(code) || (size == middle(code) && code % 2 == 1))) ++code;
  return std::signbit(value) ? code + 8 : code;
}

inline uint32_t mac(DType operand, uint32_t a, uint32_t b, uint32_t sum) {
  if (!info(operand).is_float) {
    const uint32_t sign = operand == DType::int16 ? 0x8000 : 0x80;
    const auto decode = [&](uint32_t bits) { return (bits & (sign - 1)) - (bits & sign); };
    return sum + decode(a) * decode(b);
  }
  return fp32_bits(
      std::fma(decode_float(operand, a), decode_float(operand, b), std::bit_cast<float>(sum)));
}

}  // namespace systole::reference
