#pragma once

#include <cstdint>

#include "sc_models/spec/descriptors.h"

namespace systole {

/// How operands and sums travel between local memory and an MMA unit of some rate: the rules of
/// "The MMA unit's feed" in docs/reference/core.md. Time is in MACs of that rate, since at a high
/// one a row or a fragment takes less than a cycle.
class MmaFeed {
 public:
  explicit MmaFeed(uint64_t macs_per_cycle);

  /// For each of A, B, the sums that are read and those that are written. Each moves a row a cycle.
  uint32_t ports() const { return ports_; }
  /// The columns of B that the corner turn holds.
  uint32_t panel_cols() const { return panel_cols_; }
  /// From the cycle in which the sequencer begins on a panel until its first fragment issues.
  uint64_t fill_cycles() const { return fill_cycles_; }
  /// From when a MATMUL's last sums are back until it finishes.
  uint64_t write_back_cycles() const { return write_back_cycles_; }
  /// What those and its setup add to a MATMUL that finds the unit idle.
  uint64_t latency_cycles() const;

  /// Of sums, in each step of K.
  static uint64_t fragments(const Matmul& matmul);
  /// How often a step reads each row of A: more than once if the groups take turns within it.
  static uint32_t turns(const Matmul& matmul);
  /// What a step takes. That is the cost of its fragments, unless they have to wait for rows.
  uint64_t step_macs(const Matmul& matmul) const;

 private:
  uint64_t rows_macs(uint64_t rows) const;

  uint32_t row_macs_, ports_, panel_cols_;
  uint64_t fill_cycles_, write_back_cycles_;
};

}  // namespace systole
