#pragma once

#include "sc_models/spec/descriptors.h"
#include "sw/compiler/plan.h"

namespace systole {

/// Makes the commands for one block of a layer, given the local addresses that it has.
class BlockCommands {
 public:
  /// `index` counts blocks of `plan`. Where that splits K, `whole` has one part, from `first_k` on.
  BlockCommands(const Operation& operation, const Dims& whole, const Plan& plan, const Dims& index,
                uint64_t first_k = 0);

  Action load_a(uint32_t local) const;
  /// Of the block's channels.
  Load load_pixels(const Pixels& pixels, uint32_t local) const;
  /// Gathers from a copy at `image`, which load_pixels() has filled from `first_pixel` on.
  Gather gather_from_copy(uint32_t image, uint64_t first_pixel, uint32_t local) const;
  Pixels pixels() const { return pixels_read(gather(0)); }
  /// Both take the address of B's slot, and the sides go first.
  std::vector<Load> load_sides_of_b(uint32_t local) const;
  Load load_b(uint32_t local) const;
  Load load_c(uint32_t local) const;
  /// Any bias and scales, for store().
  std::vector<Load> load_for_store(uint32_t local) const;
  Matmul matmul(uint32_t a, uint32_t b, uint32_t sums) const;
  Store store(uint32_t sums, uint32_t bias) const;
  /// The way of one part's sums to those of the first, through the memory at `address`.
  Store store_partial_sums(uint32_t sums, uint64_t address) const;
  Load add_partial_sums(uint32_t sums, uint64_t address) const;

  /// Of its sums, with the groups side by side.
  uint32_t rows() const { return m_.count; }
  uint32_t cols() const { return groups_.count * n_.count; }
  /// Up to `count` of those rows, as a block of their own.
  BlockCommands part(uint64_t first, uint64_t count) const;
  /// Likewise for a tail, which shares what load_for_store() brought.
  BlockCommands strip(uint64_t first, uint64_t count) const;
  Store store_for_tail(uint32_t sums, uint32_t bias, uint32_t local) const;
  Load load_for_tail(const Tail::Operand& operand, uint32_t local) const;
  Store store_from_tail(uint32_t local) const;

 private:
  /// Those of the bias and of the columns' scales, to local address 0.
  std::vector<Load> load_column_sides() const;
  /// How many of each lie in their slot: see rows_stored_as_one().
  uint32_t side_copies() const;
  /// A range of indices along one side of a matrix.
  struct Range {
    uint64_t first;
    uint32_t count;
  };

  static Range range(uint64_t index, uint64_t block, uint64_t whole);
  /// Of B, for the slice.
  Range b_rows() const;
  /// Of a side, for those rows of B or of the output.
  static Range rows_of(const SideOperand& side, Range served);
  /// The block's groups land side by side.
  Load load(const MatrixOperand& matrix, Range rows, Range cols, DType dtype, uint32_t local) const;
  Gather gather(uint32_t local) const;
  /// Of a side that goes with B, whose slot is at `local`.
  uint32_t address_of(op::Side side, uint32_t local) const;

  const Operation& operation_;
  bool swap_;
  bool is_first_slice_;
  uint32_t tile_groups_;
  Range groups_, m_, n_, k_;
  uint64_t rows_before_ = 0;  ///< In the block of which this is a strip.
};

}  // namespace systole
