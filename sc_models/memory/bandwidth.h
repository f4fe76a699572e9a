#pragma once

#include <algorithm>
#include <cstdint>

#include "sc_models/tlm/clock.h"

namespace systole {

/// A bus that passes so many bytes a cycle, first come first served. Transfers may share a cycle.
class Bandwidth {
 public:
  /// 0 sets no limit.
  explicit Bandwidth(uint32_t bytes_per_cycle) : bytes_per_cycle_(bytes_per_cycle) {}

  /// Queues bytes that arrive in cycle `now`; returns the cycle in which the bus is free again.
  Cycle carry(uint64_t bytes, Cycle now) {
    if (bytes_per_cycle_ == 0) return now;
    free_at_bytes_ = std::max(free_at_bytes_, now * bytes_per_cycle_) + bytes;
    return free_at_bytes_ / bytes_per_cycle_;
  }

 private:
  uint64_t bytes_per_cycle_;
  uint64_t free_at_bytes_ = 0;
};

}  // namespace systole
