#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "sc_models/numerics/dtype.h"
#include "sc_models/numerics/functions.h"

// The element-wise steps of a vector program, on arrays of FP32.

namespace systole {

/// Whole vectors are read and written, so an array needs room for so many more elements.
inline constexpr size_t kSpareLanes = 16;

using LaneArguments = std::array<const float*, 4>;

/// For a function that does not work on rows. `results` may be one of the arguments.
void apply_function(Function function, const LaneArguments& arguments, size_t count,
                    float* results);

/// Gives each element's value times `scale`. `elements` may have any alignment, and neither array
/// needs spare room. Types of 4 bits come unpacked.
void decode_elements(DType dtype, float scale, const uint8_t* elements, size_t count,
                     float* values);

}  // namespace systole
