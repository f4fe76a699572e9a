#pragma once

#include <cstddef>
#include <cstdint>

#include "sc_models/numerics/dtype.h"

namespace systole {

/// An element becomes (element − zero) · scale in FP32, and is rounded to `to`.
struct Widening {
  DType from;
  DType to;
  // Each has a value for every column of a block, or is null.
  const float* scales = nullptr;
  const float* negated_zeros = nullptr;
};

/// Converts a dense rows × cols block, in which types of 4 bits come unpacked. Returns how many
/// values it clipped, as apply_epilogue() does.
uint64_t widen(const Widening& widening, const uint8_t* narrow, size_t rows, size_t cols,
               uint8_t* wide);

}  // namespace systole
