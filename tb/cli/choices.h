#pragma once

#include "tb/cli/arguments.h"
#include "tb/explore/sweep.h"

// What the words of a command line mean. Each throws InputError for a word that means nothing.
namespace systole {

/// The flags win over `choices`.
Choices choices_from(const Arguments& arguments, Choices choices = {});
GemmShape shape_from(const Arguments& arguments);
/// With --set applied, which takes only settings that act: they must match `used_keys`, a shell's
/// pattern, and suit the device and, in a run of layers, the engine.
DeviceConfig device_from(const Arguments& arguments, Journal& journal, const char* used_keys = "*",
                         const std::optional<RunChoices>& layers = {});
Fidelity fidelity_from(const Arguments& arguments);
ExecutorOptions executor_from(const Arguments& arguments);
/// For `gemm`; pin_tilings() is for `run`.
Tiling tiling_from(const Arguments& arguments);
void pin_tilings(const Arguments& arguments, Workload& workload);
/// From the flags and the --spec file; where both speak, the flags win. It is valid, and its
/// workloads have been read.
Sweep sweep_from(const Arguments& arguments, Journal& journal);

}  // namespace systole
