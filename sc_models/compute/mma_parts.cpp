#include "sc_models/compute/mma_parts.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "sc_models/base/arithmetic.h"
#include "sc_models/numerics/packing.h"

namespace systole {
namespace {

/// Of `depth` elements, from `first` on and `pitch` apart.
MmaVector vector_of(std::span<const uint8_t> block, DType dtype, size_t first, size_t pitch,
                    size_t depth) {
  const size_t size = bytes_of(dtype);
  std::array<uint8_t, 2 * sizeof(MmaVector)> elements{};
  for (size_t k = 0; k < depth; ++k)
    std::memcpy(&elements[k * size], &block[(first + k * pitch) * size], size);
  if (is_packed(dtype)) pack_nibbles(elements.data(), elements.size(), elements.data());
  MmaVector vector;
  std::copy_n(elements.begin(), vector.size(), vector.begin());
  return vector;
}

}  // namespace

MmaParts::MmaParts(const Matmul& matmul, const MmaShape& shape)
    : matmul_(matmul),
      shape_(shape),
      rows_(matmul.swap ? matmul.n : matmul.m),
      cols_(matmul.swap ? matmul.m : matmul.n),
      down_(ceil_div(rows_, fragment::kRows) * (fragment::kRows / shape.rows)),
      across_(ceil_div(cols_, fragment::kCols) * (fragment::kCols / shape.cols)) {}

void MmaParts::drive(size_t index, size_t step, std::span<const uint8_t> a,
                     std::span<const uint8_t> b, std::span<const uint32_t> sums,
                     MmaPart& pins) const {
  const Place place = place_of(index);
  const DType dtype = matmul_.dtype;
  const size_t groups = matmul_.groups;
  const size_t k = step * fragment::depth(dtype);
  pins.dtype = dtype;
  pins.float_sums = matmul_.float_sums;
  pins.depth = std::min(fragment::depth(dtype), static_cast<uint32_t>(matmul_.k - k));

  const auto vector = [&](bool is_of_a, size_t line) {
    if (is_of_a)
      return vector_of(a, dtype, (line * groups + place.group) * matmul_.k + k, 1, pins.depth);
    return vector_of(b, dtype, (k * groups + place.group) * matmul_.n + line, groups * matmul_.n,
                     pins.depth);
  };
  for (size_t i = 0; i < shape_.rows; ++i) pins.row_valid[i] = i < place.rows ? 1 : 0;
  for (size_t j = 0; j < shape_.cols; ++j) pins.col_valid[j] = j < place.cols ? 1 : 0;
  for (size_t j = 0; j < place.cols; ++j) pins.b[j] = vector(matmul_.swap, place.col + j);
  for (size_t i = 0; i < place.rows; ++i) {
    pins.a[i] = vector(!matmul_.swap, place.row + i);
    for (size_t j = 0; j < place.cols; ++j)
      pins.c[i * shape_.cols + j] = sums[sum_index(place, i, j)];
  }
}

void MmaParts::collect(size_t index, std::span<const uint32_t> results,
                       std::span<uint32_t> sums) const {
  const Place place = place_of(index);
  for (size_t i = 0; i < place.rows; ++i) {
    for (size_t j = 0; j < place.cols; ++j)
      sums[sum_index(place, i, j)] = results[i * shape_.cols + j];
  }
}

MmaParts::Place MmaParts::place_of(size_t index) const {
  const size_t row = index / across_ % down_ * shape_.rows;
  const size_t col = index % across_ * shape_.cols;
  return {index / across_ / down_, row, col,
          std::min<size_t>(shape_.rows, rows_ - std::min(rows_, row)),
          std::min<size_t>(shape_.cols, cols_ - std::min(cols_, col))};
}

size_t MmaParts::sum_index(const Place& place, size_t i, size_t j) const {
  size_t row = place.row + i;
  size_t col = place.col + j;
  if (matmul_.swap) std::swap(row, col);
  return (row * matmul_.groups + place.group) * matmul_.n + col;
}

}  // namespace systole
