#pragma once

#include <algorithm>
#include <cstdint>
#include <string_view>
#include <vector>

#include "tb/metrics/profile.h"

namespace systole {

/// A peak and a bandwidth. Intensities are in operations a byte, and may be infinite.
struct Roofline {
  double peak_gops;
  double gbps;

  double ridge() const { return peak_gops / gbps; }
  double attainable_gops(double intensity) const { return std::min(peak_gops, intensity * gbps); }
  /// One core alone has its share of the peak, and all of the bandwidth.
  Roofline of_one_core(uint32_t cores) const { return {peak_gops / cores, gbps}; }
};

/// A flat roof: the types in which an engine has this peak.
struct Ceiling {
  std::vector<std::string_view> dtypes;
  double gops;
  double sparse_gops;
};

/// Whether the device has a peak in these types: require_support() would not throw.
bool supports(const DeviceConfig& device, const Arithmetic& arithmetic);

/// The highest first.
std::vector<Ceiling> ceilings_of(const DeviceConfig& device, Unit unit);

/// A sloped roof: something that operands pass through, and what passed it in a run.
struct Level {
  std::string_view name;
  Roofline roofline;          ///< With the peak that the run is held to.
  std::vector<double> bytes;  ///< For each layer, those that passed while it ran.
};

/// Those that have a bandwidth, from the memory inwards. There is at least one.
std::vector<Level> levels_of(const Profile& run);

/// Infinite where no byte moved.
double intensity_of(uint64_t macs, double bytes);

}  // namespace systole
