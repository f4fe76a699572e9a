#pragma once

#include <string>

#include "tb/run/result.h"

// What people read in a terminal.
namespace systole {

/// For example "the 32x32 array at 1000 MHz".
std::string describe(const DeviceConfig& device, Unit unit);

std::string run_table(const RunResult& result);
/// How a layer of a run was mapped, and what the mapper expected of that and of the next best.
std::string explanation(const RunResult& result, size_t layer);
std::string workload_table(const Workload& workload, const std::vector<Layer>& layers);
std::string device_table(const DeviceConfig& device, const Arithmetic& arithmetic);
std::string presets_table();

}  // namespace systole
