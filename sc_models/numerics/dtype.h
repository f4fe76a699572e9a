#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>

#include "sc_models/numerics/formats.h"

namespace systole {

/// Element types. The values are the codes that descriptors carry.
enum class DType : uint8_t {
  int8,
  fp16,
  bf16,
  int32,
  fp32,
  int4,
  tf32,
  e4m3,
  e5m2,
  int16,
  mxfp4,
  e8m0
};

/// All that is known of an element type.
struct Format {
  DType type;
  std::string_view name;
  uint32_t bits;  ///< In memory. TF32 is the top 19 bits of a word.
  bool is_float;
  bool is_operand;  ///< The MMA unit multiplies it, in some profile.
  bool on_array;    ///< The array does.
  double largest;   ///< Finite value.
  /// Of an element in the low bits.
  double (*decode)(uint32_t element);
  /// As formats.h says. An integer is sign-extended.
  uint32_t (*round)(float value);
};

namespace detail {

template <class Value, class Bits>
constexpr double call_with_low_bits(Value (*widen)(Bits), uint32_t element) {
  return widen(static_cast<Bits>(element));
}

template <auto Widen>
constexpr double decoded(uint32_t element) {
  return call_with_low_bits(Widen, element);
}

template <auto Narrow>
constexpr uint32_t rounded(float value) {
  return static_cast<uint32_t>(Narrow(value));
}

}  // namespace detail

#define SYSTOLE_FORMAT(name, bits, is_float, is_operand, on_array, largest, widen, narrow)     \
  Format {                                                                                     \
    DType::name, #name, bits, is_float, is_operand, on_array, largest, detail::decoded<widen>, \
        detail::rounded<narrow>                                                                \
  }
inline constexpr std::array kDTypes{
    SYSTOLE_FORMAT(int8, 8, false, true, true, 127, sign_extend<8>, to_integer<8>),
    SYSTOLE_FORMAT(fp16, 16, true, true, true, 65504, fp16_to_float, to_fp16),
    SYSTOLE_FORMAT(bf16, 16, true, true, true, 0x1.FEp127, bf16_to_float, to_bf16),
    SYSTOLE_FORMAT(int32, 32, false, false, false, 0x7FFFFFFF, sign_extend<32>, to_integer<32>),
    SYSTOLE_FORMAT(fp32, 32, true, true, true, 0x1.FFFFFEp127, bits_to_float, to_fp32),
    SYSTOLE_FORMAT(int4, 4, false, true, false, 7, sign_extend<4>, to_integer<4>),
    SYSTOLE_FORMAT(tf32, 32, true, true, false, 0x1.FFCp127, tf32_to_float, to_tf32),
    SYSTOLE_FORMAT(e4m3, 8, true, true, false, 448, e4m3_to_float, to_e4m3),
    SYSTOLE_FORMAT(e5m2, 8, true, true, false, 57344, e5m2_to_float, to_e5m2),
    SYSTOLE_FORMAT(int16, 16, false, false, true, 32767, sign_extend<16>, to_integer<16>),
    SYSTOLE_FORMAT(mxfp4, 4, true, false, false, 6, e2m1_to_float, to_e2m1),
    SYSTOLE_FORMAT(e8m0, 8, true, false, false, 0x1p127, e8m0_to_float, to_e8m0),
};
#undef SYSTOLE_FORMAT

inline constexpr uint32_t kSumBytes = 4;

constexpr const Format& info(DType type) { return kDTypes[static_cast<uint8_t>(type)]; }
/// Two elements share a byte.
constexpr bool is_packed(DType type) { return info(type).bits < 8; }
/// It has so few numbers that it holds a real tensor only with a scale.
constexpr bool needs_scale(DType type) { return info(type).bits <= 8 || type == DType::int16; }
/// Of one element on its own, as kernels take it: a packed one is then a sign-extended byte.
constexpr uint32_t bytes_of(DType type) { return (info(type).bits + 7) / 8; }
/// Of a row in memory, which ends on a whole byte. The low nibble comes first.
constexpr uint64_t row_bytes(uint32_t element_bits, uint64_t cols) {
  return (cols * element_bits + 7) / 8;
}
constexpr uint64_t row_bytes(DType type, uint64_t cols) { return row_bytes(info(type).bits, cols); }
/// Unless FP32 sums are asked for integers.
constexpr DType sum_type(DType operand) {
  return info(operand).is_float ? DType::fp32 : DType::int32;
}

/// One engine or the other multiplies it.
constexpr bool is_multiplied(DType type) { return info(type).is_operand || info(type).on_array; }

/// A LOAD that applies scales can make `to` of `from`.
constexpr bool can_rescale(DType from, DType to) {
  return (is_multiplied(from) || from == DType::mxfp4) && is_multiplied(to) && !is_packed(to) &&
         info(from).bits <= info(to).bits;
}

/// Likewise, where `to` has more bits and holds every value of `from`. MXFP4 always has scales,
/// which can make whole numbers of its halves.
constexpr bool can_widen(DType from, DType to) {
  if (!can_rescale(from, to) || info(from).bits == info(to).bits) return false;
  if (from == DType::int16) return to == DType::fp32;
  return info(to).is_float || !info(from).is_float || from == DType::mxfp4;
}

/// The type called `name`, in any letter case.
std::optional<DType> parse_dtype(std::string_view name);

}  // namespace systole
