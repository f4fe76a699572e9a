#pragma once

#include <cstddef>
#include <cstdint>

#include "sc_models/numerics/dtype.h"
#include "sc_models/numerics/formats.h"
#include "sc_models/numerics/mma_datapath.h"

// How the scalar and the SIMD version of the MMA unit both read numbers and write NaN.
namespace systole {

/// Element `index` of a matrix of operands. Every operand is exact in FP32.
inline float operand_value(DType type, const void* matrix, size_t index) {
  switch (type) {
    case DType::fp16:
      return fp16_to_float(static_cast<const uint16_t*>(matrix)[index]);
    case DType::bf16:
      return bf16_to_float(static_cast<const uint16_t*>(matrix)[index]);
    case DType::tf32:
      return tf32_to_float(static_cast<const uint32_t*>(matrix)[index]);
    case DType::fp32:
      return static_cast<const float*>(matrix)[index];
    case DType::e4m3:
      return e4m3_to_float(static_cast<const uint8_t*>(matrix)[index]);
    case DType::e5m2:
      return e5m2_to_float(static_cast<const uint8_t*>(matrix)[index]);
    default:
      return static_cast<const int8_t*>(matrix)[index];
  }
}

inline constexpr int kFp32SubnormalExponent = -126;

/// The exponent of a subnormal operand as the multipliers see it, for they do not normalise.
constexpr int subnormal_exponent(const MmaDatapath& datapath) {
  const DType seen =
      datapath.method == MmaDatapath::Method::two_fp16_blocks ? DType::fp16 : datapath.operand;
  if (seen == DType::e4m3) return -6;
  return seen == DType::fp16 || seen == DType::e5m2 ? -14 : kFp32SubnormalExponent;
}

/// The one NaN that a datapath returns.
constexpr uint32_t nan_of(const MmaDatapath& datapath) {
  using enum MmaDatapath::Method;
  return datapath.method == chain || datapath.method == integer_blocks ? kFp32Nan : 0x7FFFFFFF;
}

/// Whether sums are INT32 and not FP32.
constexpr bool has_integer_sums(const MmaDatapath& datapath) {
  return datapath.method == MmaDatapath::Method::chain && !info(datapath.operand).is_float;
}

}  // namespace systole
