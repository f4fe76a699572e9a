#pragma once

#include <array>
#include <cstdint>

#include "sc_models/numerics/vector_lanes.h"

// The functions that work on rows, a stretch of a row at a time.

namespace systole {

/// The one order of a sum or product: the element at place p joins partial result p mod 16, in
/// ascending order. Then each of the first 8 partial results takes in the one 8 further on, each
/// of the first 4 the one 4 further on, and so on down to one.
inline constexpr size_t kPartials = 16;

/// What is known of a row so far.
struct RowStatistics {
  std::array<float, kPartials> partials{};
  float centre = 0;  ///< Its mean, or its extreme.
  float total = 0;   ///< The result of a reduction, or what the row is divided by.
};

/// Consecutive elements of a row, in one sweep over it.
struct RowStretch {
  Function function;
  uint8_t sweep;
  uint64_t length;  ///< Of the row.
  uint64_t first;
  size_t count;
  LaneArguments arguments;
  /// Scratch, except in the last sweep of a function that does not reduce.
  float* results;
  /// `results` is as the sweep before left it for this very stretch.
  bool follows_on = false;
};

/// Stretches must come in order.
void sweep_row(const RowStretch& stretch, RowStatistics& row);

}  // namespace systole
