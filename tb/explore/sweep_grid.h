#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "sc_models/spec/device_config.h"

namespace systole {

inline constexpr uint64_t kMaxSweepPoints = 100'000;

/// Settings that move together.
struct SweepAxis {
  std::vector<std::string> keys;
  /// A value for each key, spelt as `info` prints it. No step comes twice.
  std::vector<std::vector<std::string>> steps;
};

/// `keys` are joined by `+`. `values` is a list, by commas, of
///   8           one value, for every key
///   8/32        a value for each key
///   8..64       a range, by 1
///   8..64:8     by 8
///   8..64:x2    doubling
/// Throws InputError for an unknown key, a value that it does not take, or too many values.
SweepAxis parse_axis(std::string_view keys, std::string_view values);

/// Every combination of the axes' steps, numbered so that the last axis moves fastest.
struct Grid {
  DeviceConfig base;
  std::vector<SweepAxis> axes;

  /// Saturates.
  uint64_t size() const;
  std::vector<std::string> keys() const;
  std::vector<std::string> values(uint64_t index) const;
  /// Its settings may contradict each other.
  DeviceConfig device(uint64_t index) const;
};

}  // namespace systole
