#include <algorithm>

#include "sc_models/spec/core_timing.h"

namespace systole {
namespace {

/// From a row's or tap's place to its run: a register each side of the cutter.
constexpr uint32_t kCutCycles = 2;

/// The first row waits for the size of a dense block. One that is not row 0 has to be taken apart
/// into its digits instead, and the last product then passes five registers.
uint32_t setup_cycles_of(const RowPattern& pattern) {
  if (pattern.first_row == 0) return 1 + kMultiplyCycles + kCutCycles;
  const auto levels = static_cast<uint32_t>(
      std::ranges::count_if(pattern.counts, [](uint32_t count) { return count != 0; }));
  return levels * kDivideCycles + kMultiplyCycles + 5 + kCutCycles;
}

}  // namespace

/// The first scale is found meanwhile, and while any first index is read.
uint32_t walk_setup_cycles(const Load& load) {
  const uint32_t cycles = setup_cycles_of(load.pattern);
  if (load.groups.rows == 0 || load.landing == Landing::l2) return cycles;
  return std::max(cycles, kGroupsCycles - (load.pattern.looks_up() ? kIndexCycles : 0));
}

/// Two divisions find the first tap. Eight products follow each other, and the last passes the
/// registers of the command, its factors, itself, the window, the line and the tap.
uint32_t walk_setup_cycles(const Gather& /*gather*/) {
  return 2 * kDivideCycles + 7 + kMultiplyCycles + 6 + kCutCycles;
}

/// A first row beyond the first run's has its scale found meanwhile, by a division.
uint32_t walk_setup_cycles(const Store& store) {
  const bool divides = store.row_run != 0 && store.first_in_run >= store.row_run;
  return std::max(setup_cycles_of(store.pattern), divides ? kDivideCycles + 2 : 0);
}

}  // namespace systole
