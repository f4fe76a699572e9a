#include "sc_models/memory/dma.h"

#include <algorithm>

namespace systole {

Dma::Dma(const sc_core::sc_module_name& name, const DeviceConfig& device, bool timing_only,
         MemoryPort& memory, Counters& counters)
    : sc_module(name),
      sram("sram", timing_only),
      device_(device),
      context_{device.dma, timing_only, memory, sram, counters, StepCounter(dma_widths(device))},
      channel_(device.dma.bytes_per_cycle),
      loads_(context_, channel_),
      stores_(context_) {}

void Dma::begin_submission(size_t core, uint64_t limit) {
  context_.look_up.restart(core, device_.cores);
  context_.steps = StepCounter(dma_widths(device_, limit));
}

Cycle Dma::tick(Cycle now) {
  loads_.advance(now);
  stores_.advance(now);
  const MemoryPort& memory = context_.memory;
  if (memory.free_at() <= now) {
    const bool load_waits = loads_.send_at() <= now;
    if (stores_.send_at() <= now && (stores_turn_ || !load_waits)) {
      stores_.send(now);
      stores_turn_ = false;
    } else if (load_waits) {
      loads_.send(now);
      stores_turn_ = true;
    }
  }
  const Cycle send_at = std::max(memory.free_at(), std::min(loads_.send_at(), stores_.send_at()));
  return std::max(now + 1, std::min({send_at, loads_.advance_at(), stores_.advance_at()}));
}

}  // namespace systole
