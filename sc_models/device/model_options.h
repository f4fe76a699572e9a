#pragma once

#include <functional>
#include <memory>

#include "sc_models/compute/engine_factory.h"
#include "sc_models/memory/dram_counters.h"
#include "sc_models/spec/timeline.h"
#include "sc_models/tlm/links.h"

namespace systole {

class StandIn;
struct StandInContext;

using StandInFactory = std::function<std::unique_ptr<StandIn>(const StandInContext& context)>;

/// How a device is simulated. No choice but a stand-in changes a cycle.
struct ModelOptions {
  EngineFactory make_array;  ///< If empty, the array at `tile` fidelity.
  bool timing_only = false;
  MemoryCounters memory_counters;    ///< If set, barriers sample these too.
  const LinkProbe* probe = nullptr;  ///< If set, put on every link within the device.
  Timeline* timeline = nullptr;      ///< If set, the cores record on it.
  unsigned threads = 0;              ///< That compute values. 0 means default_threads().
  EngineFactory make_mma;            ///< If empty, the MMA unit at `tile` fidelity.
  StandInFactory make_stand_in;      ///< If set, each core has one: see DeviceBody::hand_over().
};

}  // namespace systole
