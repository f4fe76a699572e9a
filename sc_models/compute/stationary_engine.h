#pragma once

#include <vector>

#include "sc_models/compute/engine.h"
#include "sc_models/compute/intake.h"

namespace systole {

/// The array in the `ws` and `is` dataflows, at `tile` fidelity. A tile holds R values of K and C
/// columns of one operand, and the other streams through it. The sums of the tile before enter at
/// the top of each column, so they grow with k ascending, to the bits that `os` gives.
///
/// The held operand takes R cycles to enter. With overlap each PE has a second register for it,
/// which is filled behind the first beat of the tile before. A float sum takes each PE of its
/// column as many cycles as that has stages, so tiles take longer to leave but follow as closely.
class StationaryEngine : public Engine {
 public:
  StationaryEngine(const sc_core::sc_module_name& name, const EngineContext& context);

  void start(const Matmul& matmul, Cycle now) override;
  Cycle tick(Cycle /*now*/) override { return kNever; }
  Cycle starved_cycles(Cycle from, Cycle to) const override;

 private:
  struct HeldTile {
    uint64_t depth, cols, streamed;
    bool takes_sums;
    DType dtype;
  };

  /// The first cycle in which the next tile's held operand may enter.
  Cycle ready_at(DType dtype) const;
  /// Counts a tile's work. Returns the cycles for which narrow SRAM ports hold it up.
  Cycle count(const HeldTile& tile);
  /// Schedules a tile that is offered in cycle `now`, and whose first starting sum is there by
  /// `sums_at`. Returns when the first of its own is.
  Cycle schedule(const HeldTile& tile, Cycle now, Cycle sums_at);

  ArrayConfig array_;
  uint32_t float_stages_;
  uint32_t port_bytes_per_cycle_;
  Counters& counters_;
  Intake intake_;
  Cycle fed_at_ = 0;            ///< When the latest MATMUL's first operands can enter.
  std::vector<Cycle> sums_at_;  ///< For each column of tiles in the latest MATMUL.
  // The previous tile. Each end is the cycle after.
  DType dtype_ = DType::int8;
  Cycle first_beat_ = 0, feed_end_ = 0, wave_end_ = 0, drain_end_ = 0;
};

}  // namespace systole
