#pragma once

#include <cstddef>
#include <cstdint>

// 2:4 sparsity. A column of weights keeps two of every four along K, and zeros fill the last four.
// The kept weights are a matrix with two rows for each four. Their positions are a matrix with one,
// of 4-bit elements: the low two bits say where in its four the first belongs, and the high two the
// second.
namespace systole::sparse {

inline constexpr uint32_t kSpan = 4;
inline constexpr uint32_t kKept = 2;
/// A sparse product is so many times as fast.
inline constexpr uint32_t kGain = kSpan / kKept;

constexpr uint64_t position_rows(uint64_t k) { return (k + kSpan - 1) / kSpan; }
constexpr uint64_t kept_rows(uint64_t k) { return kKept * position_rows(k); }
/// Of a column's `k` weights.
constexpr uint64_t pruned_count(uint64_t k) {
  return k / kSpan * (kSpan - kKept) + (k % kSpan > kKept ? k % kSpan - kKept : 0);
}

/// Writes the k × `cols` matrix, with +0 for what was pruned. Each position fills a byte. A weight
/// that belongs past k is dropped, and of two with one position the second stays.
void expand(const uint8_t* kept, const uint8_t* positions, size_t k, size_t cols,
            size_t element_bytes, uint8_t* dense);

}  // namespace systole::sparse
