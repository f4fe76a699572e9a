#pragma once

#include <string>
#include <string_view>

#include "tb/run/kernel_run.h"

// The phrases that a kernel's table, record and page share.
namespace systole {

/// One sentence on what takes most of the time.
std::string kernel_advice(const KernelRun& run, const KernelFigures& figures);
/// "4 x 4 blocks of 16 x 16 threads on 2 cores of 64 lanes at 1000 MHz".
std::string describe_launch(const KernelRun& run);
/// "registers and shared memory".
std::string describe_limits(const Occupancy& occupancy);
/// "shared memory" for "shared_memory".
std::string resource_name(std::string_view resource);
/// Its replays, and its sectors if they are not full; empty if it has neither.
std::string describe_accesses(const InstructionSum& line);

}  // namespace systole
