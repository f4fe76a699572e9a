#include "sc_models/spec/memory_traits.h"

#include <cmath>

namespace systole {
namespace {

MemoryTraits hbm_traits(const MemoryConfig& memory) {
  const HbmSettings hbm = hbm_in_effect(memory);
  const uint64_t buses = memory.channels * memory.pseudo_channels();
  const uint32_t burst_bytes = 64 / memory.pseudo_channels();
  // A row conflict, with the cycle that a request takes to reach its bank.
  const uint32_t latency_cycles =
      1 + hbm.trp_cycles + hbm.trcd_read_cycles + hbm.cl_cycles + kHbmBurstCycles;
  const uint64_t bytes_per_us = buses * burst_bytes / kHbmBurstCycles * hbm.clock_mhz;
  return {.capacity_bytes = buses * hbm.banks() * hbm.rows * hbm.page_bytes,
          .peak_gbps = static_cast<double>(bytes_per_us) / 1e3,
          .latency_ns = latency_cycles * 1e3 / hbm.clock_mhz,
          .line_bytes = burst_bytes,
          .page_bytes = hbm.page_bytes,
          .banks = memory.pseudo_channels() * hbm.banks(),
          .interleave_bytes = hbm.interleave_bytes,
          .clock_mhz = static_cast<double>(hbm.clock_mhz)};
}

}  // namespace

MemoryTraits traits_of(const MemoryConfig& memory) {
  if (memory.is_hbm()) return hbm_traits(memory);
  const bool is_simple = memory.kind == MemoryKind::simple;
  const auto pages = static_cast<uint64_t>(std::ceil(memory.gib * (1 << 18)));  // Of 4 KiB.
  return {.capacity_bytes = pages > 0 ? pages << 12 : kUnboundedBytes,
          .peak_gbps = is_simple ? memory.gbps : 0,
          .latency_ns = is_simple ? memory.latency_ns : 0,
          .line_bytes = 1,
          .page_bytes = 0,
          .banks = 0,
          .interleave_bytes = 256,
          .clock_mhz = 1000};
}

}  // namespace systole
