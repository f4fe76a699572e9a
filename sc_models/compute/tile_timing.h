#pragma once

#include "sc_models/compute/sequencer.h"
#include "sc_models/tlm/clock.h"

namespace systole {

/// After the last PE's last MAC: the column mux, then the output register.
inline constexpr Cycle kDrainCycles = 2;

/// When tiles enter and leave the array, in closed form. PeArray comes to the same cycles from
/// its registers and pins, with no code in common; the tests hold the two together.
class TileTiming {
 public:
  TileTiming(const ArrayConfig& array, Counters& counters) : array_(array), counters_(counters) {}

  /// Schedules the next tile and counts its cycles. Its turn comes in cycle `offered_at`, and the
  /// sums that it goes on from are there by `sums_at`. Returns when its own are back in the SRAM.
  Cycle schedule(const Tile& tile, Cycle offered_at, Cycle sums_at);
  /// Cycles in the range in which the latest wave is in flight and a deep tile could follow it.
  Cycle starved_cycles(Cycle from, Cycle to) const;
  /// The cycle after the latest tile's last beat.
  Cycle feed_end() const { return feed_end_; }

 private:
  Cycle ready_at(DType dtype, uint32_t depth) const;

  ArrayConfig array_;
  Counters& counters_;
  // The previous tile. Each end is the cycle after.
  DType dtype_ = DType::int8;
  Cycle preload_end_ = 0;
  Cycle feed_end_ = 0;
  Cycle wave_end_ = 0;
  Cycle drain_end_ = 0;
};

}  // namespace systole
