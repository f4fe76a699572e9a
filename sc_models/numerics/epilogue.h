#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>

#include "sc_models/numerics/dtype.h"

namespace systole {

/// What a STORE does to each finished sum, in this order. Each step rounds on its own.
///  1. Adds its column's bias in the sum's type (INT32 wraps).
///  2. Converts to FP32, multiplies by `scale`, its column's scale and its row's, and adds its
///     column's shift. From INT32 to INT32 with none of those, this is skipped.
///  3. With `relu`, turns negative values and −0 into +0.
///  4. Lowers what is above `ceiling` to that, and leaves a NaN as it is.
///  5. Converts to `output`, to nearest even. Integers then get `zero` added, saturate and take NaN
///     as 0. Types of 4 bits are left unpacked; floats narrow as formats.h says.
struct Epilogue {
  DType sum = DType::int32;
  DType output = DType::int32;
  float scale = 1;
  bool relu = false;
  float ceiling = std::numeric_limits<float>::infinity();
  int8_t zero = 0;  ///< Only for INT8.
};

/// Each has a value for every column of a block, or for every row, or is null.
struct EpilogueSides {
  const uint32_t* bias = nullptr;
  const float* col_scales = nullptr;
  const float* row_scales = nullptr;
  const float* shift = nullptr;
};

/// What overflows to −∞ from so far down is a mask's way to say −∞, and does not count as clipped.
inline constexpr float kMaskValue = -0x1p26F;

/// Finishes a dense rows × cols block into `out`, also dense. Returns how many values step 5
/// clipped: they were finite, and `output` cannot hold what they round to.
uint64_t apply_epilogue(const Epilogue& epilogue, const uint32_t* sums, const EpilogueSides& sides,
                        size_t rows, size_t cols, void* out);

}  // namespace systole
