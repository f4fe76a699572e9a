#pragma once

#include <cstdint>

#include "sc_models/base/arithmetic.h"
#include "sc_models/spec/descriptors.h"

// Where in local memory the scales of a command lie.
namespace systole {

/// Local addresses of what a STORE has beside its sums, from `Store::bias` on.
struct StoreSides {
  explicit StoreSides(const Store& store)
      : col_scales(store.bias + (store.add_bias ? uint64_t{store.cols} * kSumBytes : 0)),
        row_scales(col_scales + (store.scale_cols ? store.cols * sizeof(float) : 0)),
        end(row_scales) {
    if (store.row_run != 0)
      end += ceil_div(uint64_t{store.first_in_run} + store.rows, store.row_run) * sizeof(float);
  }

  uint64_t col_scales, row_scales, end;
};

/// The shape of the scales of a LOAD that has some, and of its zero points.
struct GroupGrid {
  explicit GroupGrid(const Load& load)
      : rows(ceil_div(
            uint64_t{load.groups.first_in_group} + (load.transpose ? load.cols : load.rows),
            load.groups.rows)),
        cols(ceil_div(load.transpose ? load.rows : load.cols, load.groups.cols)) {}

  uint64_t rows, cols;
};

}  // namespace systole
