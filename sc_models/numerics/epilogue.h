#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>

#include "sc_models/numerics/dtype.h"

namespace systole {

/// What a STORE does to each finished sum, in this order:
///  1. adds its column's bias in the sum's type (INT32 wraps);
///  2. converts to FP32 and multiplies by `scale`, except from INT32 to INT32 at scale 1;
///  3. with `relu`, turns negative values and −0 into +0;
///  4. lowers what is above `ceiling` to that, and leaves a NaN as it is;
///  5. converts to `output`, to nearest even. Integers saturate and take NaN as 0, and an INT4
///     is left unpacked; floats narrow as formats.h says.
struct Epilogue {
  DType sum = DType::int32;
  DType output = DType::int32;
  float scale = 1;
  bool relu = false;
  float ceiling = std::numeric_limits<float>::infinity();
};

/// Finishes a dense rows × cols block into `out`, also dense. `bias` has `cols` values, or is null.
void apply_epilogue(const Epilogue& epilogue, const uint32_t* sums, const uint32_t* bias,
                    size_t rows, size_t cols, void* out);

}  // namespace systole
