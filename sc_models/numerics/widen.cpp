#include "sc_models/numerics/widen.h"

#include <algorithm>
#include <array>

#include "sc_models/numerics/epilogue.h"
#include "sc_models/numerics/vector_lanes.h"

namespace systole {

uint64_t widen(const Widening& widening, const uint8_t* narrow, size_t rows, size_t cols,
               uint8_t* wide) {
  const auto [from, to, scales, negated_zeros] = widening;
  alignas(64) std::array<float, 2048> values;
  // Whole rows at a time, or a stretch of one.
  const size_t rows_at_once = std::max<size_t>(values.size() / cols, 1);
  uint64_t clipped = 0;
  for (size_t row = 0; row < rows; row += rows_at_once) {
    const size_t height = std::min(rows_at_once, rows - row);
    for (size_t col = 0; col < cols; col += values.size()) {
      const size_t width = std::min(values.size(), cols - col);
      const size_t first = row * cols + col;
      EpilogueSides sides;
      if (negated_zeros != nullptr)
        sides.bias = reinterpret_cast<const uint32_t*>(negated_zeros + col);
      if (scales != nullptr) sides.col_scales = scales + col;
      decode_elements(from, 1, &narrow[first * bytes_of(from)], height * width, values.data());
      clipped += apply_epilogue({DType::fp32, to}, reinterpret_cast<const uint32_t*>(values.data()),
                                sides, height, width, &wide[first * bytes_of(to)]);
    }
  }
  return clipped;
}

}  // namespace systole
