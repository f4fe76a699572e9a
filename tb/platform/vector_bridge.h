#pragma once

#include "sc_models/compute/vector_unit.h"
#include "tb/verilated/rtl_core.h"

namespace systole {

/// The vector unit's model, on a Verilated core's port for its commands and counts. As in the fast
/// model, it does a command's work on local memory at once, and then takes that command's time.
class VectorBridge {
 public:
  VectorBridge(RtlCore& rtl, const EngineContext& core);

  /// Sets the pins for cycle `now`.
  void drive(Cycle now);
  /// Takes what the settled core offers in cycle `now`.
  void observe(Cycle now);

  void begin_submission();
  /// A barrier is passed in cycle `now`, and more layers follow.
  void begin_layer(Cycle now);
  bool is_busy() const { return is_busy_; }

 private:
  void take_command(Cycle now);
  void start(const Action& action, Cycle now);

  RtlCore& rtl_;
  VectorPins& pins_;
  bool timing_only_;
  Counters counts_;        ///< That the core has yet to be given,
  Cycle counts_from_ = 0;  ///< from this cycle on.
  VectorUnit unit_;
  bool is_busy_ = false;
};

}  // namespace systole
