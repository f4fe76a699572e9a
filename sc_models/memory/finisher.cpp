#include "sc_models/memory/finisher.h"

#include <algorithm>
#include <cstring>

#include "sc_models/numerics/epilogue.h"
#include "sc_models/spec/scale_layout.h"

namespace systole {
namespace {

/// Which row scale a row of the block has.
uint64_t run_of(const Store& store, uint64_t row) {
  return (store.first_in_run + row) / store.row_run;
}

bool only_copies(const Store& store) {
  return store.output_dtype == store.sum_dtype && store.scale == 1 && !store.add_bias &&
         !store.scale_cols && store.row_run == 0 && !store.relu && store.ceiling == Store().ceiling;
}

}  // namespace

void Finisher::read(const Store& store, const Piece& piece, SramPort& sram) {
  const uint64_t pitch_bytes = uint64_t{store.cols} * kSumBytes;
  sums_.resize(size_t{piece.rows} * piece.cols);
  sram.read({store.sums + piece.row * pitch_bytes + uint64_t{piece.col} * kSumBytes,
             uint64_t{piece.cols} * kSumBytes, piece.rows, pitch_bytes},
            sums_.data());
  const auto read_side = [&](uint64_t address, uint64_t first, uint64_t count, auto& words) {
    words.resize(count);
    sram.read({address + first * kSumBytes, count * kSumBytes}, words.data());
  };
  const StoreSides sides(store);
  if (needs_column_sides(store, piece)) {
    if (store.add_bias) read_side(store.bias, piece.col, piece.cols, bias_);
    if (store.scale_cols) read_side(sides.col_scales, piece.col, piece.cols, col_scales_);
  }
  if (store.row_run != 0) {
    const uint64_t first = run_of(store, piece.row);
    const uint64_t last = run_of(store, piece.row + piece.rows - 1);
    read_side(sides.row_scales, first, last - first + 1, run_scales_);
  }
}

uint64_t Finisher::finish(const Store& store, const Piece& piece, uint8_t* results) {
  if (only_copies(store)) {  // A NaN then keeps the bits that its engine gave it.
    std::memcpy(results, sums_.data(), sums_.size() * kSumBytes);
    return 0;
  }
  EpilogueSides sides;
  if (store.bias_is_shift) {
    sides.shift = reinterpret_cast<const float*>(bias_.data());
  } else if (store.add_bias) {
    sides.bias = bias_.data();
  }
  if (store.scale_cols) sides.col_scales = col_scales_.data();
  if (store.row_run != 0) {
    row_scales_.resize(piece.rows);
    for (uint64_t row = 0; row < piece.rows; ++row)
      row_scales_[row] = run_scales_[run_of(store, piece.row + row) - run_of(store, piece.row)];
    sides.row_scales = row_scales_.data();
  }
  return apply_epilogue(
      {store.sum_dtype, store.output_dtype, store.scale, store.relu, store.ceiling, store.zero},
      sums_.data(), sides, piece.rows, piece.cols, results);
}

}  // namespace systole
