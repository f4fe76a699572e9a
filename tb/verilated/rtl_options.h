#pragma once

#include <cstdint>
#include <functional>
#include <string>

namespace systole {

enum class WaveFormat : uint8_t { none, fst, vcd };

/// Where to record an array's signals. A clock cycle is a nanosecond.
struct Waves {
  WaveFormat format = WaveFormat::none;
  std::string path;
};

/// Told of a build that the cache could not spare: share 0 as it begins, then as it goes on.
using BuildProgress = std::function<void(const std::string& name, double share)>;
using WarningListener = std::function<void(const std::string& line)>;

}  // namespace systole
