#pragma once

#include <string>

#include "tb/report/json.h"
#include "tb/run/kernel_run.h"

// What `kernel` and `occupancy` print and write.
namespace systole {

std::string kernel_table(const KernelRun& run);
Json kernel_json(const KernelRun& run);
/// A row for each line of PTX that ran.
std::string lines_csv(const KernelRun& run);
std::string kernel_page(const KernelRun& run, const std::vector<std::string>& warnings);

std::string occupancy_table(const BlockNeeds& needs, const DeviceConfig& device);
Json occupancy_json(const BlockNeeds& needs, const DeviceConfig& device);

}  // namespace systole
