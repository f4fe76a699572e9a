#pragma once

#include <span>

#include "sc_models/compute/mma_pins.h"
#include "sc_models/spec/descriptors.h"

namespace systole {

/// Cuts a MATMUL's fragments into the parts that a way takes, and moves their numbers to and from
/// the pins. Parts are counted through each group's fragments, in the same order in every step of
/// K. Operands and sums lie as Engine has them.
class MmaParts {
 public:
  MmaParts(const Matmul& matmul, const MmaShape& shape);

  /// In one step. Those of a ragged fragment count, even if they hold no sum.
  size_t count() const { return matmul_.groups * down_ * across_; }

  void drive(size_t index, size_t step, std::span<const uint8_t> a, std::span<const uint8_t> b,
             std::span<const uint32_t> sums, MmaPart& pins) const;
  void collect(size_t index, std::span<const uint32_t> results, std::span<uint32_t> sums) const;

 private:
  /// A part's corner, and how many of its rows and columns hold sums. With a swap, its rows are the
  /// MATMUL's columns.
  struct Place {
    size_t group, row, col, rows, cols;
  };

  Place place_of(size_t index) const;
  size_t sum_index(const Place& place, size_t i, size_t j) const;

  Matmul matmul_;
  MmaShape shape_;
  size_t rows_, cols_;
  size_t down_, across_;
};

}  // namespace systole
