#pragma once

#include <cstdint>
#include <vector>

#include "tb/metrics/profile.h"

namespace systole {

/// One side of the array, or of the MMA unit's fragment, cut into bins. The last may be narrower.
struct PeSide {
  uint64_t pes;
  uint64_t pes_in_a_bin;

  uint64_t bins() const { return ceil_div(pes, pes_in_a_bin); }
  uint64_t begin(uint64_t bin) const { return bin * pes_in_a_bin; }
  uint64_t end(uint64_t bin) const { return std::min(begin(bin + 1), pes); }
};

/// Where a run's MACs were done, over all cores. It follows exactly from each product's plan.
struct PeUse {
  PeSide rows, cols;
  /// For each bin, row by row. One that is slower than the run's fastest counts as so many of
  /// those.
  std::vector<uint64_t> macs;
  double most_macs_a_pe;  ///< What one that never rested would have done.

  /// The share of the run's time in which the bin's PEs did real work.
  double busy_share(uint64_t row_bin, uint64_t col_bin) const;
};

PeUse pe_use_of(const Profile& run, uint64_t most_bins_a_side);

}  // namespace systole
