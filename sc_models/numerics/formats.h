#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>

// The narrow formats, held as their bits. Widening is exact. Narrowing rounds once, to nearest
// even. Floats keep subnormals, overflow to infinity and give every NaN the same bits.
namespace systole {

inline constexpr uint32_t kFp32Nan = 0x7FC00000;
inline constexpr uint16_t kFp16Nan = 0x7E00;
inline constexpr uint16_t kBf16Nan = 0x7FC0;
inline constexpr uint8_t kE4m3Nan = 0x7F;
inline constexpr uint8_t kE5m2Nan = 0x7E;
/// TF32 is an FP32 without this many low bits.
inline constexpr int kTf32UnusedBits = 13;

constexpr uint32_t float_to_bits(float value) { return std::bit_cast<uint32_t>(value); }
constexpr float bits_to_float(uint32_t bits) { return std::bit_cast<float>(bits); }

/// As float_to_bits, but every NaN is kFp32Nan.
constexpr uint32_t to_fp32(float value) {
  const uint32_t bits = float_to_bits(value);
  return (bits & 0x7FFFFFFF) > 0x7F800000 ? kFp32Nan : bits;
}

constexpr float bf16_to_float(uint16_t bits) { return bits_to_float(uint32_t{bits} << 16); }

constexpr float fp16_to_float(uint16_t bits) {
  const uint32_t sign = (bits & 0x8000U) << 16;
  const int32_t magnitude = bits & 0x7FFF;
  const uint32_t exponent_offset = magnitude >= 0x7C00 ? 255 - 31 : 127 - 15;
  const uint32_t normal = (magnitude << 13) + (exponent_offset << 23);
  const uint32_t subnormal = float_to_bits(static_cast<float>(magnitude) * 0x1p-24F);
  // A mask, because GCC would make a branch of a choice and then not vectorise loops over this.
  const uint32_t is_subnormal = magnitude < 0x0400 ? ~0U : 0;
  return bits_to_float(sign | (subnormal & is_subnormal) | (normal & ~is_subnormal));
}

constexpr float tf32_to_float(uint32_t bits) {
  return bits_to_float(bits >> kTf32UnusedBits << kTf32UnusedBits);
}

constexpr float e5m2_to_float(uint8_t bits) {
  return fp16_to_float(static_cast<uint16_t>(bits << 8));
}

constexpr float e4m3_to_float(uint8_t bits) {
  const int magnitude = bits & 0x7F;
  // The same fields make an FP16, whose bias is greater by 8.
  const auto half = static_cast<uint16_t>((bits & 0x80) << 8 | magnitude << 7);
  const uint32_t nan = magnitude == kE4m3Nan ? kFp32Nan : 0;
  return bits_to_float(float_to_bits(fp16_to_float(half) * 0x1p8F) | nan);
}

namespace detail {

/// Rounds to an IEEE-style format. What is too large becomes `ceiling`, with its sign.
template <class Bits, int ExponentBits, int FractionBits>
constexpr Bits narrow(double value, Bits ceiling, Bits nan) {
  constexpr int kMinExponent = 2 - (1 << (ExponentBits - 1));
  constexpr uint64_t kLeadingOne = uint64_t{1} << 52;

  const auto bits = std::bit_cast<uint64_t>(value);
  const int exponent = static_cast<int>(bits >> 52 & 0x7FF) - 1023;
  const uint64_t significand = kLeadingOne | (bits & (kLeadingOne - 1));
  if (exponent == 1024 && significand != kLeadingOne) return nan;

  // A subnormal loses one more bit for each binade that it lies below the normal numbers.
  const int dropped = std::min(52 - FractionBits + std::max(kMinExponent - exponent, 0), 63);
  const uint64_t odd = significand >> dropped & 1;
  const uint64_t rounded = (significand + (uint64_t{1} << (dropped - 1)) - 1 + odd) >> dropped;
  // The leading one, and any carry from rounding, add themselves to the exponent field.
  const uint64_t binade = std::max(exponent - kMinExponent, 0);
  const uint64_t magnitude = std::min<uint64_t>((binade << FractionBits) + rounded, ceiling);
  return static_cast<Bits>(bits >> 63 << (ExponentBits + FractionBits) | magnitude);
}

}  // namespace detail

constexpr uint16_t to_fp16(double value) {
  return detail::narrow<uint16_t, 5, 10>(value, 0x7C00, kFp16Nan);
}

constexpr uint16_t to_bf16(double value) {
  return detail::narrow<uint16_t, 8, 7>(value, 0x7F80, kBf16Nan);
}

constexpr uint32_t to_tf32(double value) {
  return detail::narrow<uint32_t, 8, 10>(value, 0x3FC00, kFp32Nan >> kTf32UnusedBits)
         << kTf32UnusedBits;
}

constexpr uint8_t to_e5m2(double value) {
  return detail::narrow<uint8_t, 5, 2>(value, 0x7C, kE5m2Nan);
}

/// E4M3 has no infinity, so it saturates at 448.
constexpr uint8_t to_e4m3(double value) {
  return detail::narrow<uint8_t, 4, 3>(value, 0x7E, kE4m3Nan);
}

// The element and the scale of MXFP4, as the OCP Microscaling Formats specification 1.0 has them.

constexpr float e2m1_to_float(uint8_t bits) {
  // The same fields make an FP16, whose bias is greater by 14.
  return fp16_to_float(static_cast<uint16_t>((bits & 8) << 12 | (bits & 7) << 9)) * 0x1p14F;
}

/// E2M1 has neither infinity nor NaN, so it saturates at 6, and takes NaN as 0.
constexpr uint8_t to_e2m1(double value) { return detail::narrow<uint8_t, 2, 1>(value, 7, 0); }

/// A power of two, from 2^−127 to 2^127, or NaN.
constexpr float e8m0_to_float(uint8_t bits) {
  if (bits == 0) return 0x1p-127F;
  return bits_to_float(bits == 0xFF ? kFp32Nan : uint32_t{bits} << 23);
}

/// The one at or below the value's size, or else the least. Infinity becomes NaN.
constexpr uint8_t to_e8m0(float value) { return static_cast<uint8_t>(float_to_bits(value) >> 23); }

/// Saturates, and takes NaN as 0.
template <int Bits>
constexpr int32_t to_integer(double value) {
  constexpr double kLimit = int64_t{1} << (Bits - 1);
  constexpr double kNoFraction = 0x1.8p52;
  if (value != value) return 0;
  return static_cast<int32_t>(std::clamp(value, -kLimit, kLimit - 1) + kNoFraction - kNoFraction);
}

/// Of the low `Bits`, in two's complement.
template <int Bits>
constexpr int32_t sign_extend(uint32_t bits) {
  return static_cast<int32_t>(bits << (32 - Bits)) >> (32 - Bits);
}

}  // namespace systole
