#pragma once

#include "tb/platform/platform.h"

namespace systole {

/// The device that a simulation is of. RTL without the parameter FloatStages has one stage, and so
/// has the whole device if any layer is to run on it. Throws InputError if it is set to have more.
DeviceConfig simulated_device(DeviceConfig device, const SimulationOptions& options);

}  // namespace systole
