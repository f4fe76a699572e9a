#include "tb/metrics/demands.h"

#include <algorithm>

#include "sc_models/spec/capabilities.h"
#include "tb/metrics/figures.h"

namespace systole {

Demands::Demands(const Counters& counters, const DeviceConfig& device)
    : vector_alone_(std::min(ratio(counters.vector_cycles, counters.vector_busy_cycles), 1.0)) {
  using enum Part;
  const Capabilities widths = capabilities_of(device);
  // The counters are means over the cores, and the busy ones set the pace.
  const uint64_t running = counters.cycles - counters.stall_launch;
  const double at_work = ratio(running - counters.stall_barrier, running);
  const auto of_a_busy_core = [&](auto mean) {
    return std::min(ratio(mean, at_work), real(running));
  };
  Demands& needs = *this;

  needs[engine] = of_a_busy_core(engine_cycles(counters));
  needs[vector] = of_a_busy_core(counters.vector_busy_cycles);
  // With ports as wide as it needs, an engine still waits for the rows of skinny blocks.
  const uint64_t feed = device.sram.engine_bytes_per_cycle == 0 ? counters.stall_sram : 0;
  if (counters.stall_drain > counters.compute_cycles / 4)
    needs[sums] = of_a_busy_core(counters.compute_cycles + feed + counters.stall_drain);
  needs[ports] = of_a_busy_core(feed > counters.compute_cycles / 4 ? engine_cycles(counters) + feed
                                                                   : counters.engine_port_cycles);

  needs[banks] = of_a_busy_core(narrow_bank_cycles(counters, device));
  // Banks that are narrower than a beat hold the DMA, which is then busy and yet no limit.
  if (widths.dma_bytes_per_cycle == device.dma.bytes_per_cycle)
    needs[dma] = of_a_busy_core(dma_cycles(counters));

  const uint64_t loaded = counters.load_bytes;
  const uint64_t stored = counters.store_bytes;
  const double round_trip = real(widths.memory_latency_cycles);
  const double bytes_in_flight =
      real(device.cores) * device.dma.bursts_in_flight * device.dma.burst_bytes;
  needs[buffers] = of_a_busy_core(real(loaded) / bytes_in_flight * round_trip);
  needs[interconnect] = ratio(std::max(loaded, stored), device.interconnect.bytes_per_cycle);
  needs[l2] = ratio(loaded + stored, device.l2.kib > 0 ? device.l2.bytes_per_cycle : 0);
  const bool is_hbm = device.memory.is_hbm();
  const double sustained_bytes_per_cycle =
      real(widths.memory_bytes_per_megacycle) / 1e6 * (is_hbm ? 1 : device.memory.efficiency);
  needs[memory] = std::max(
      ratio(std::max(counters.dram_read_bytes + counters.dram_write_bytes, counters.dram_bus_bytes),
            sustained_bytes_per_cycle),
      is_hbm ? real(counters.memory_busy_cycles) : 0);

  needs[commands] = of_a_busy_core(counters.stall_command);
  needs[latency] =
      std::min(2 * round_trip, of_a_busy_core(counters.stall_load + counters.stall_store));
  needs[launch] = real(counters.stall_launch);
}

double Demands::compute_cycles() const {
  const Demands& needs = *this;
  return std::max(needs[Part::engine] + needs[Part::vector] * vector_alone_, needs[Part::vector]);
}

double Demands::least_cycles() const {
  using enum Part;
  const Demands& needs = *this;
  const Part moving =
      busiest(std::array{sums, ports, banks, dma, buffers, interconnect, l2, memory});
  return needs[launch] + needs[latency] +
         std::max(compute_cycles() + needs[commands], needs[moving]);
}

Part Demands::busiest(std::span<const Part> among) const {
  return *std::ranges::max_element(among, {}, [&](Part part) { return (*this)[part]; });
}

Part Demands::busiest() const {
  return static_cast<Part>(std::ranges::max_element(cycles_) - cycles_.begin());
}

Demands total_demands(const Profile& run) {
  Demands total;
  for (const LayerProfile& layer : run.layers) {
    const Demands demands(layer.counters, run.device);
    for (size_t i = 0; i < kPartCount; ++i) {
      const auto part = static_cast<Part>(i);
      total[part] += std::min(demands[part], real(layer.counters.cycles));
    }
  }
  return total;
}

}  // namespace systole
