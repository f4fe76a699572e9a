#pragma once

#include "sc_models/compute/engine_factory.h"
#include "tb/platform/platform.h"

namespace systole {

/// Of the MMA unit; empty where it has the `tile` fidelity throughout. Its RTL is built, and any
/// fault in it or in the settings is thrown, when a MATMUL first needs it.
EngineFactory mma_factory(const SimulationOptions& options);

}  // namespace systole
