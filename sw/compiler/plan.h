#pragma once

#include <algorithm>
#include <cstdint>
#include <utility>

#include "sc_models/base/arithmetic.h"
#include "sc_models/spec/capabilities.h"
#include "sc_models/spec/footprint.h"
#include "sw/compiler/operation.h"
#include "sw/ir/tiling.h"

namespace systole {

/// For the mapper's estimates.
constexpr double real(uint64_t value) { return static_cast<double>(value); }

/// Sizes, or counts of blocks, along the four dimensions of a layer.
struct Dims {
  uint64_t groups = 1, m = 1, n = 1, k = 1;
};

inline Dims dims_of(const Shape& shape) {
  const GemmShape product = product_of(shape);
  return {groups_of(shape), product.m, product.n, product.k};
}

inline Dims count_blocks(const Dims& whole, const Dims& block) {
  return {ceil_div(whole.groups, block.groups), ceil_div(whole.m, block.m),
          ceil_div(whole.n, block.n), ceil_div(whole.k, block.k)};
}

/// A layer with only one of the parts into which its K is split.
struct PartOfK {
  PartOfK(const Dims& whole, uint64_t split, uint64_t part)
      : first_k(part * part_depth(whole.k, split)),
        dims{whole.groups, whole.m, whole.n,
             std::min(part_depth(whole.k, split), whole.k - first_k)} {}

  uint64_t first_k;
  Dims dims;
};

inline uint64_t count_sum_blocks(const Dims& counts) {
  return saturating_product({counts.groups, counts.m, counts.n});
}

/// In a wave, each core takes one block of sums.
inline uint64_t count_waves(const Dims& counts, uint64_t cores) {
  return ceil_div(count_sum_blocks(counts), cores);
}

/// True if the operation runs on an array that holds an operand, and streams M or N through it.
inline bool is_streamed(const Operation& operation, const Capabilities& device) {
  return operation.unit == Unit::array && device.dataflow() != Dataflow::os;
}

/// On such an array, the dimension that streams.
inline uint64_t Dims::*streamed_dimension(const Capabilities& device, bool swap) {
  return (device.dataflow() == Dataflow::ws) != swap ? &Dims::m : &Dims::n;
}

/// What the operation's engine works on in one step: a fragment, or one beat of an array tile.
inline Dims tile_of(const Operation& operation, const Capabilities& device, bool swap) {
  if (is_streamed(operation, device)) {
    Dims tile{1, device.array_cols, device.array_cols, device.array_rows};
    tile.*streamed_dimension(device, swap) = 1;
    return tile;
  }
  Dims tile{1, device.array_rows, device.array_cols, 1};
  if (operation.unit == Unit::mma)
    tile = {1, fragment::kRows, fragment::kCols,
            fragment::depth(operation.dtype, operation.is_sparse())};
  if (swap) std::swap(tile.m, tile.n);
  return tile;
}

/// How many elements each group has in its turn along a row of A.
inline uint64_t group_run_of(const Shape& shape) {
  const auto* conv = std::get_if<ConvShape>(&shape);
  return conv != nullptr ? conv->channels / conv->groups : product_of(shape).k;
}

/// How many groups should share a tile: overlapping tiles start at least R cycles apart, the corner
/// turn needs as long for each turn of the groups, and a depthwise filter's is far shorter.
inline uint64_t groups_in_a_tile(const Operation& operation, const Capabilities& device,
                                 bool swap) {
  if (operation.unit != Unit::array || device.array_overlap == 0) return 1;
  if (is_streamed(operation, device)) return 1;
  const Dims whole = dims_of(operation.shape);
  const uint64_t side_by_side = tile_of(operation, device, swap).n / whole.n;
  return std::max<uint64_t>(std::min({ceil_div(device.array_rows, group_run_of(operation.shape)),
                                      side_by_side, whole.groups}),
                            1);
}

/// A number for each kind of block that a layer keeps in local memory. B's has the sides that go
/// with it, and the bias's those of the store.
struct PerTensor {
  uint64_t a = 0, b = 0, sums = 0, bias = 0;
};

/// In whole words.
inline uint64_t side_bytes(const Operation& operation, const SideOperand& side, const Dims& block) {
  const bool is_for_rows = side.side == op::Side::row_scales;
  const uint64_t rows = side.side == op::Side::col_scales
                            ? 1
                            : side.rows_for(is_for_rows ? block.m : operation.b_rows(block.k));
  return round_up(Matrix{rows, is_for_rows ? 1 : block.groups * block.n}.bytes(side.dtype),
                  kSumBytes);
}

/// A store takes a step for each row, however short. So many rows of a tall and narrow product go
/// as one where they adjoin, with as many copies of the bias and of the columns' scales.
inline uint64_t rows_stored_as_one(const Operation& operation) {
  constexpr uint64_t kUsualLanes = 64;
  constexpr uint64_t kLeastRows = 1024;
  const Dims whole = dims_of(operation.shape);
  if (whole.m < kLeastRows || operation.tail || operation.side(op::Side::row_scales) != nullptr)
    return 1;
  return std::max<uint64_t>(kUsualLanes / whole.groups / whole.n, 1);
}

inline PerTensor block_bytes(const Operation& operation, const Dims& block) {
  PerTensor bytes{Matrix{block.m, block.groups * block.k}.bytes(operation.dtype),
                  Matrix{operation.b_rows(block.k), block.groups * block.n}.bytes(operation.dtype),
                  Matrix{block.m, block.groups * block.n}.bytes(DType::int32),
                  operation.bias ? block.groups * block.n * kSumBytes : 0};
  for (const SideOperand& side : operation.sides) {
    uint64_t& slot = goes_with_b(side.side) ? bytes.b : bytes.bias;
    slot = saturating_sum({slot, side_bytes(operation, side, block)});
  }
  bytes.bias = saturating_product({bytes.bias, rows_stored_as_one(operation)});
  return bytes;
}

/// The order in which blocks of sums are dealt to the cores, a wave at a time. The outer loop takes
/// a band of its blocks together, so that a wave covers a compact patch and shares its operands.
struct BlockOrder {
  bool n_outer = false;
  uint64_t band = 1;
  uint64_t cores = 1;  ///< Those that take part. Fewer may load less where memory is scarce.

  uint64_t outer(const Dims& counts) const { return n_outer ? counts.n : counts.m; }
  uint64_t inner(const Dims& counts) const { return n_outer ? counts.m : counts.n; }

  /// The same for the operands: B goes with N, and A with M.
  uint64_t outer(const PerTensor& each) const { return n_outer ? each.b : each.a; }
  uint64_t inner(const PerTensor& each) const { return n_outer ? each.a : each.b; }

  /// The index of the block that has this place in the order.
  Dims block_at(uint64_t place, const Dims& counts) const {
    const uint64_t in_group = place % (counts.m * counts.n);
    const uint64_t band_begin = in_group / (band * inner(counts)) * band;
    const uint64_t height = std::min(band, outer(counts) - band_begin);
    const uint64_t in_band = in_group - band_begin * inner(counts);
    Dims index{place / (counts.m * counts.n), band_begin + in_band % height, in_band / height, 0};
    if (n_outer) std::swap(index.m, index.n);
    return index;
  }
};

/// How a layer goes through the SRAM. The loops are: groups; M and N in either order; K. So sums
/// stay until they are finished, and one core has all of their K or of a part. Each tensor has a
/// ring of block-sized slots in each core, and a block is loaded unless it is still there: two
/// slots double-buffer, and more can keep a panel for reuse.
struct Plan {
  Dims block;  ///< Several groups share a block only if it has the whole of N and K.
  BlockOrder order;
  bool swap = false;  ///< N lies along the array's rows.
  PerTensor slots;
  /// Unless it is 0, a convolution copies this many rows of its images into the SRAM, and gathers
  /// its windows from there, so that the memory gives each pixel about once.
  uint64_t image_rows = 0;
  uint64_t tile_groups = 1;
  uint64_t tile_rows = 1;  ///< The groups of a ragged product are cut at multiples of this.
  /// The part of the SRAM that it may use, if not all.
  std::optional<Extent> workspace;
  /// So many first slices load their B ahead, to arrive while the layer before is at work.
  uint64_t prefetched_slices = 1;
  /// K has so many parts, and each has cores of its own, as many as `order` says.
  uint64_t split = 1;
  /// Loads go first in the banks. Where they would leave stores no room, those of A wait instead.
  bool stores_first = false;

  uint64_t cores() const { return order.cores * split; }
  PartOfK part_of(const Dims& whole, uint64_t core) const {
    return {whole, split, core / order.cores % split};
  }

  Tiling tiling() const {
    Tiling tiling{block.m, block.n, block.k, block.groups, order.n_outer, swap, image_rows > 0};
    if (split > 1) tiling.split = split;
    return tiling;
  }
};

}  // namespace systole
