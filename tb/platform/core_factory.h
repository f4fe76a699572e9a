#pragma once

#include "sc_models/device/model_options.h"
#include "tb/platform/platform.h"

namespace systole {

/// Makes the RTL cores, if the options ask for them; else it is empty. Throws InputError if the RTL
/// cannot be read or cannot build the device, or the options ask for what the cores lack.
StandInFactory core_factory(const DeviceConfig& device, const SimulationOptions& options);

}  // namespace systole
