#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "sc_models/numerics/dtype.h"

// The reference's own reading of the number formats, from their definitions.
namespace systole::reference {

double decode(DType dtype, uint32_t bits);
/// To nearest even. Integers and E4M3 saturate, and integers take NaN as 0.
uint32_t encode(DType dtype, float value);
/// The exponent of a float format's subnormals.
int least_exponent(DType dtype);

/// The elements of a matrix as it lies in memory, `cols` to a row.
std::vector<uint32_t> elements_of(std::span<const uint8_t> bytes, DType dtype, uint64_t cols);
std::vector<uint8_t> bytes_from(std::span<const uint32_t> elements, DType dtype, uint64_t cols);

}  // namespace systole::reference
