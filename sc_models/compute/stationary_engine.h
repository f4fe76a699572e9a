#pragma once

#include "sc_models/compute/engine.h"

namespace systole {

/// The array in the `ws` and `is` dataflows, at `tile` fidelity. A tile holds R values of K and C
/// columns of one operand, and the other streams through it. The sums of the tile before enter at
/// the top of each column, so they grow with k ascending, to the bits that `os` gives.
class StationaryEngine : public Engine {
 public:
  StationaryEngine(const sc_core::sc_module_name& name, const EngineContext& context);

  void start(const Matmul& matmul, Cycle now) override;
  Cycle tick(Cycle /*now*/) override { return kNever; }
  /// Tiles never overlap, so none could have begun sooner.
  Cycle starved_cycles(Cycle /*from*/, Cycle /*to*/) const override { return 0; }

 private:
  struct HeldTile {
    uint64_t depth, cols, streamed;
    bool takes_sums;
  };

  /// Counts a tile, and returns its cycles.
  Cycle run(const HeldTile& tile, DType dtype);

  ArrayConfig array_;
  uint32_t port_bytes_per_cycle_;
  Counters& counters_;
  Cycle wave_end_ = 0, drain_end_ = 0;
};

}  // namespace systole
