#pragma once

#include <cstdint>
#include <functional>

namespace systole {

/// DRAM commands issued, over all channels. `simple` has only bus_bytes, and `ideal` nothing.
struct DramCounters {
  uint64_t reads = 0;
  uint64_t writes = 0;
  uint64_t row_hits = 0;  ///< Reads and writes that were not the first after their activate.
  uint64_t activates = 0;
  uint64_t refreshes = 0;
  uint64_t bus_bytes = 0;  ///< What crossed the data buses, in whole bursts.

  bool operator==(const DramCounters&) const = default;
};

/// Reads the counters of the memory, which lies outside the device.
using MemoryCounters = std::function<DramCounters()>;

}  // namespace systole
