#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "sc_models/numerics/dtype.h"

// The reference's own reading of the number formats, from their definitions.
namespace systole::reference {

double decode(DType dtype, uint32_t bits);
/// To nearest even, but E8M0 towards 0. Integers, E4M3 and MXFP4 saturate. A type without NaN takes
/// it as 0.
uint32_t encode(DType dtype, double value);
/// The exponent of a float format's subnormals.
int least_exponent(DType dtype);

/// The element of `bits` bits that starts at bit `at`.
inline uint32_t element_at(std::span<const uint8_t> bytes, uint64_t at, uint64_t bits) {
  uint32_t element = 0;
  for (uint32_t bit = 0; bit < bits; bit += 8) element |= uint32_t{bytes[(at + bit) / 8]} << bit;
  return bits == 4 ? element >> at % 8 & 0xF : element;
}

/// The elements of a matrix as it lies in memory, `cols` to a row.
std::vector<uint32_t> elements_of(std::span<const uint8_t> bytes, DType dtype, uint64_t cols);
std::vector<uint8_t> bytes_from(std::span<const uint32_t> elements, DType dtype, uint64_t cols);

}  // namespace systole::reference
