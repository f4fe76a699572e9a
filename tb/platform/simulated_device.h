#pragma once

#include "tb/platform/platform.h"

namespace systole {

/// The device that a simulation is of. A user's array without the parameter FloatStages has one
/// stage, and so has the whole device, whichever layers run on it. Throws InputError if it is set
/// to have more.
DeviceConfig simulated_device(DeviceConfig device, const SimulationOptions& options);

}  // namespace systole
