#pragma once

#include <array>

#include "sc_models/compute/sequencer.h"
#include "sc_models/tlm/clock.h"

namespace systole {

/// After the last PE's last MAC: the column mux, the output register, and the way to the SRAM.
inline constexpr Cycle kDrainCycles = 2 + kWriteBackCycles;

/// When tiles enter and leave the array, in closed form. Feeder and PeArray come to the same cycles
/// from their registers and pins, with no code in common; the tests hold the two together.
///
/// With S stages, cycle t belongs to slot t mod S, and a tile has one slot from its first beat to
/// its last. Tiles end in the order in which they began, so none delays an earlier one.
class TileTiming {
 public:
  TileTiming(const DeviceConfig& device, Counters& counters);

  /// Schedules the next tile and counts its cycles. Its turn comes in cycle `offered_at`, and the
  /// sums that it goes on from are there by `sums_at`. Returns when its own are back in the SRAM.
  Cycle schedule(const Tile& tile, Cycle offered_at, Cycle sums_at);
  /// Cycles in the range in which the latest wave is in flight, no tile is open, and a deep one
  /// could begin.
  Cycle starved_cycles(Cycle from, Cycle to) const;
  /// The cycle of the latest tile's first beat.
  Cycle latest_start() const { return start_; }

 private:
  /// The first cycle, `from` or later, in which the array would take the tile.
  Cycle ready_at(const Tile& tile, Cycle from) const;
  Cycle free_slot(Cycle from) const;
  /// Cycles in the range in which a tile is open and there is room for another.
  Cycle bubbles(Cycle from, Cycle to) const;
  void count_pause(Cycle from, Cycle to);
  void begin(const Tile& tile, Cycle start);

  ArrayConfig array_;
  uint32_t float_stages_;
  Counters& counters_;
  // The previous tile. Each end is the cycle after.
  DType dtype_ = DType::int8;
  uint32_t stages_ = 1;
  Cycle start_ = 0;
  Cycle room_at_ = 0;  ///< The first free slot that is R cycles or more after its start.
  Cycle feed_end_ = 0;
  Cycle wave_end_ = 0;
  Cycle drain_end_ = 0;
  Cycle last_bubbles_ = 0;  ///< Counted in case no tile follows it.
  // All tiles so far.
  std::array<Cycle, kMostFloatStages> slot_ends_{};
  Cycle joining_end_ = 0;  ///< Of the feed of the tile that began the wave.
  Cycle ports_end_ = 0;
};

}  // namespace systole
