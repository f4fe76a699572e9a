#pragma once

#include <cmath>
#include <cstdint>

#include "sc_models/numerics/dtype.h"
#include "sc_models/numerics/formats.h"

namespace systole {

/// One step of one PE, sum + a · b, on raw bits. This defines the array's arithmetic.
///  - INT8 and INT16: the low bits, signed, into an INT32 that wraps.
///  - FP16, BF16 and FP32: one fused multiply-add in FP32, to nearest even; every NaN is kFp32Nan.
/// The 16-bit floats give the bits of std::fma, which would be a library call in the PE's inner
/// loop.
template <DType Operand>
constexpr uint32_t mac(uint32_t a, uint32_t b, uint32_t sum) {
  static_assert(info(Operand).on_array);
  if constexpr (Operand == DType::int8) {
    return sum + static_cast<uint32_t>(static_cast<int8_t>(a) * static_cast<int8_t>(b));
  } else if constexpr (Operand == DType::int16) {
    return sum + static_cast<uint32_t>(static_cast<int16_t>(a) * static_cast<int16_t>(b));
  } else if constexpr (Operand == DType::fp32) {
    return to_fp32(std::fma(bits_to_float(a), bits_to_float(b), bits_to_float(sum)));
  } else if constexpr (Operand == DType::fp16) {
    // The product is exact in FP32, so only the addition rounds.
    return to_fp32(fp16_to_float(static_cast<uint16_t>(a)) *
                       fp16_to_float(static_cast<uint16_t>(b)) +
                   bits_to_float(sum));
  } else {
    // The product can leave FP32's range, but is exact in FP64. FP64 has more than twice the
    // precision of either term, so rounding their sum to it first never changes the FP32 result.
    const double product =
        double{bf16_to_float(static_cast<uint16_t>(a))} * bf16_to_float(static_cast<uint16_t>(b));
    return to_fp32(static_cast<float>(product + bits_to_float(sum)));
  }
}

}  // namespace systole
