#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>

#include "sc_models/numerics/dtype.h"
#include "sc_models/spec/device_config.h"

namespace systole {

/// What a core's DMAs handle in a cycle: W, P and L of docs/reference/core.md.
struct DmaWidths {
  uint32_t beat_bytes;
  uint32_t port_bytes;  ///< In local memory.

  /// Of each converter.
  uint32_t lanes() const { return port_bytes / kSumBytes; }
  uint32_t copy_bytes() const { return std::min(beat_bytes, port_bytes); }
};

/// `limit` is the `dma_limit` register, which narrows only the beats.
inline DmaWidths dma_widths(const DeviceConfig& device, uint64_t limit = 0) {
  constexpr uint64_t kWordBytes = kSumBytes;
  uint64_t beat_bytes = device.dma.bytes_per_cycle;
  if (limit > 0) beat_bytes = std::min(beat_bytes, std::max(std::bit_floor(limit), kWordBytes));
  const uint64_t window_bytes = uint64_t{device.sram.banks} * device.sram.bank_bytes_per_cycle / 2;
  const uint64_t port_bytes =
      std::clamp(window_bytes, kWordBytes, kWordBytes * device.dma.bytes_per_cycle);
  return {static_cast<uint32_t>(beat_bytes), static_cast<uint32_t>(port_bytes)};
}

}  // namespace systole
