#include "sc_models/numerics/sparsity.h"

#include <cstring>

namespace systole::sparse {
namespace {

template <size_t Bytes>
void place_kept(const uint8_t* kept, const uint8_t* positions, size_t k, size_t cols,
                uint8_t* dense) {
  for (size_t row = 0; row < kept_rows(k); ++row) {
    const size_t four = row / kKept;
    const size_t shift = 2 * (row % kKept);
    for (size_t col = 0; col < cols; ++col) {
      const size_t place = four * kSpan + (size_t{positions[four * cols + col]} >> shift) % kSpan;
      if (place >= k) continue;
      std::memcpy(&dense[(place * cols + col) * Bytes], &kept[(row * cols + col) * Bytes], Bytes);
    }
  }
}

}  // namespace

void expand(const uint8_t* kept, const uint8_t* positions, size_t k, size_t cols,
            size_t element_bytes, uint8_t* dense) {
  std::memset(dense, 0, k * cols * element_bytes);
  if (element_bytes == 1) return place_kept<1>(kept, positions, k, cols, dense);
  if (element_bytes == 2) return place_kept<2>(kept, positions, k, cols, dense);
  place_kept<4>(kept, positions, k, cols, dense);
}

}  // namespace systole::sparse
