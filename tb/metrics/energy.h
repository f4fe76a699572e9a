#pragma once

#include <array>
#include <string_view>
#include <utility>
#include <vector>

#include "sc_models/numerics/dtype.h"
#include "sc_models/spec/counters.h"
#include "sc_models/spec/device_config.h"

// Estimates: counted events and sizes, times the entries of the device's technology table.
namespace systole {

/// The fields of a result that come from here, or begin with a name that does.
inline constexpr auto kEstimatedFields = std::to_array<std::string_view>(
    {"energy_pj", "watts", "tops_per_watt", "area_mm2", "tops_per_mm2"});

/// A figure by component. The components are the same for every device, in the same order.
struct Breakdown {
  std::vector<std::pair<std::string_view, double>> parts;

  double total() const;
};

Breakdown area_mm2(const DeviceConfig& device);
/// Of the MACs that an engine really did, in this type.
double engine_pj(const Counters& counters, const DeviceConfig& device, DType dtype);
/// `macs_pj` is the engine_pj() of all the layers that were counted.
Breakdown energy_pj(const Counters& counters, const DeviceConfig& device, double macs_pj);

}  // namespace systole
