#pragma once

#include "tb/run/prepare.h"

// Whole runs: one request in, one submission to a device of its own, one result out.
namespace systole {

/// Throws InputError before anything is simulated if the run cannot fit the device or the host.
///
///     run({GemmRequest{{64, 64, 64}}});
///     run({WorkloadFile{"resnet18"}, device, {.dtype = DType::fp16, .verify = true}});
///     run({Workload{.name = "mine", .graph = builder.graph}}).outputs.front().numbers();
RunResult run(const RunRequest& request);

/// The rest of that, after prepare(). The options must be those that it was given, but for the
/// unit, the fidelity, the layers on the RTL and what is recorded or told.
RunResult run(PreparedWorkload prepared, const DeviceConfig& device, const RunOptions& options);

}  // namespace systole
