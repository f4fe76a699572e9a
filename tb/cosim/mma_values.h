#pragma once

#include <cstdint>

#include "sc_models/compute/mma_pins.h"
#include "tb/cosim/random.h"

// The numbers that a testbench gives the MMA unit.
namespace systole {

enum class MmaValues : uint8_t {
  plain,    ///< Integers of any size, and floats of about one size, so that every product shows.
  hard,     ///< Sums that cancel, carry, tie, wrap, underflow and overflow.
  special,  ///< Few products, among them zeros, subnormals, infinities and NaN.
};

/// Element `k`, in the low bits.
uint32_t element_of(const MmaVector& vector, DType dtype, size_t k);
void set_element(MmaVector& vector, DType dtype, size_t k, uint32_t bits);

/// Fills a part's a, b and c, once its type, depth and lanes are set. What is past the depth is
/// noise.
void draw_values(Random& random, MmaValues values, const MmaArithmetic& profile, MmaPart& part);

}  // namespace systole
