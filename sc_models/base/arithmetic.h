#pragma once

#include <cstdint>
#include <initializer_list>
#include <limits>

namespace systole {

inline constexpr uint64_t kKiB = 1024;
inline constexpr uint64_t kHuge = std::numeric_limits<uint64_t>::max();

constexpr uint64_t ceil_div(uint64_t value, uint64_t divisor) {
  return value / divisor + (value % divisor != 0 ? 1 : 0);
}

constexpr uint64_t round_up(uint64_t value, uint64_t step) { return ceil_div(value, step) * step; }

/// Sizes that come from users stop at kHuge, so that a limit check cannot be wrapped around.
constexpr uint64_t saturating_product(std::initializer_list<uint64_t> factors) {
  uint64_t product = 1;
  for (const uint64_t factor : factors) {
    if (__builtin_mul_overflow(product, factor, &product)) product = kHuge;
  }
  return product;
}

constexpr uint64_t saturating_sum(std::initializer_list<uint64_t> terms) {
  uint64_t sum = 0;
  for (const uint64_t term : terms) {
    if (__builtin_add_overflow(sum, term, &sum)) return kHuge;
  }
  return sum;
}

/// Rounds down, and cannot overflow on the way.
constexpr uint64_t scaled(uint64_t value, uint64_t numerator, uint64_t denominator) {
  return static_cast<uint64_t>(static_cast<unsigned __int128>(value) * numerator / denominator);
}

/// Each row ends on a whole byte. Saturates.
constexpr uint64_t matrix_bytes(uint64_t rows, uint64_t cols, uint32_t element_bits) {
  const uint64_t bits = saturating_product({cols, element_bits});
  return saturating_product({rows, bits == kHuge ? kHuge : ceil_div(bits, 8)});
}

}  // namespace systole
