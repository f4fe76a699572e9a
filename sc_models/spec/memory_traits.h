#pragma once

#include <cstdint>

#include "sc_models/spec/device_config.h"

namespace systole {

/// A memory as its data sheet would describe it: for peaks, limits and the mapper's estimates.
struct MemoryTraits {
  uint64_t capacity_bytes;
  double peak_gbps;  ///< 0 where the memory sets no limit.
  double latency_ns;
  uint32_t line_bytes;        ///< The least that an access moves.
  uint32_t page_bytes;        ///< A DRAM row; 0 where there are none.
  uint32_t banks;             ///< Of a channel; likewise.
  uint32_t interleave_bytes;  ///< This many go to one channel before the next has its turn.
  double clock_mhz;           ///< A memory with no clock counts nanoseconds.
};

/// What a memory of no stated capacity can address; no run comes near it.
inline constexpr uint64_t kUnboundedBytes = uint64_t{1} << 56;

MemoryTraits traits_of(const MemoryConfig& memory);

}  // namespace systole
