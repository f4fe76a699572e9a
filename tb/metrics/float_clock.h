#pragma once

#include <optional>
#include <string>

#include "tb/metrics/profile.h"

// What the array's float stages give, and what they cost.
namespace systole {

/// The fastest clock that they reach, in whole MHz. Nothing unless the device has an array for
/// floats.
std::optional<double> float_clock_mhz(const DeviceConfig& device);
/// For example "4 float stages, which reach 1111 MHz". The device must have an array for floats.
std::string describe_float_stages(const DeviceConfig& device);
/// For example "bubbles from too few tiles in 12.5% of the cycles".
std::string describe_bubbles(const Counters& counters);

bool has_floats_on_array(const Profile& run);
/// If they do not reach `clock_mhz`: what they do reach, and the ways out.
std::optional<std::string> missed_clock(const DeviceConfig& device);
/// Likewise, but only if the run depends on them.
std::optional<std::string> missed_clock(const Profile& run);

}  // namespace systole
