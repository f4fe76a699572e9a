#pragma once

#include "sc_models/compute/engine.h"
#include "sc_models/compute/tile_timing.h"

namespace systole {

/// The array at `tile` fidelity: a MATMUL is one event, and SIMD kernels compute its values.
/// That happens as it starts, which only a hazard could observe.
class TileEngine : public Engine {
 public:
  TileEngine(const sc_core::sc_module_name& name, const EngineContext& context);

  void start(const Matmul& matmul, Cycle now) override;
  Cycle tick(Cycle /*now*/) override { return kNever; }
  Cycle starved_cycles(Cycle from, Cycle to) const override {
    return timing_.starved_cycles(from, to);
  }

 private:
  Sequencer sequencer_;
  TileTiming timing_;
  Cycle offered_at_ = 0;
};

}  // namespace systole
