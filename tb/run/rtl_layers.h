#pragma once

#include <span>

#include "sw/compiler/compile.h"
#include "tb/platform/platform.h"

namespace systole {

/// Throws InputError, naming the layer, if one that is to run on the RTL, or to be recorded at its
/// ports, has a type that the RTL lacks. `dtype` is that of the run.
void require_rtl_types(const SimulationOptions& simulation, std::span<const Layer> layers,
                       DType dtype);

/// The same for a run on the MMA unit, whose clocked model has the limits of its RTL. It also
/// refuses settings that those cannot build, and RTL without the unit.
void require_mma_lanes(const SimulationOptions& simulation, std::span<const Layer> layers,
                       const DeviceConfig& device, const Arithmetic& arithmetic);

/// All of the above that applies to the run's engine, and for the RTL core its settings.
void require_fidelity(const SimulationOptions& simulation, std::span<const Layer> layers,
                      const DeviceConfig& device, const Arithmetic& arithmetic);

/// Throws InputError, naming the layer, if one that is to run on the RTL core has a tiling which
/// that lacks.
void require_core_tilings(const SimulationOptions& simulation, const Executable& executable,
                          const ArrayConfig& array);

/// A layer that does work for the next cannot end a submission. So this adds, to the layers that
/// have the RTL core to themselves, those that cannot be parted from them.
void add_joined_layers(SimulationOptions& simulation, std::span<const Mapping> mappings);

}  // namespace systole
