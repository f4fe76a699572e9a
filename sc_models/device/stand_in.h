#pragma once

#include "sc_models/compute/engine.h"
#include "sc_models/device/core_control.h"
#include "sc_models/memory/memory_target.h"
#include "sc_models/tlm/memory_port.h"

namespace systole {

/// What a stand-in shares with the core whose place it takes.
struct StandInContext {
  const EngineContext& core;
  RegisterBlock& registers;
  MemoryPort& memory;
};

/// Takes the place of a core's command processor, DMA, engines and vector unit, as its RTL does.
/// While it does, it holds the bytes of local memory.
class StandIn : public CoreControl, public ByteStore {
 public:
  /// Does the work of cycle `now`, and returns the next cycle that it knows to have any.
  virtual Cycle tick(Cycle now) = 0;
};

}  // namespace systole
