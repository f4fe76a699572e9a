#pragma once

#include <systemc>

#include "sc_models/memory/load_dma.h"
#include "sc_models/memory/store_dma.h"
#include "sc_models/spec/device_config.h"

namespace systole {

/// Moves blocks between the memory and a core's local memory, by the rules of
/// docs/reference/core.md. Loads and stores are two in-order streams, which take turns at the
/// memory port.
class Dma : public sc_core::sc_module {
 public:
  SramPort sram;

  Dma(const sc_core::sc_module_name& name, const DeviceConfig& device, bool timing_only,
      MemoryPort& memory, Counters& counters);

  /// `limit` is the `dma_limit` register.
  void begin_submission(size_t core, uint64_t limit);
  /// The command is offered in cycle `now`, whose tick() is still to come.
  void start(const Load& load, Cycle now) { loads_.start(load, now); }
  void start(const Gather& gather, Cycle now) { loads_.start(gather, now); }
  void start(const Store& store, Cycle now) { stores_.start(store, now); }
  Completions& finished_loads() { return loads_.finished(); }
  Completions& finished_stores() { return stores_.finished(); }

  /// Descriptors come that way too.
  ReadChannel& read_channel() { return channel_; }

  /// Does the work of cycle `now`, and returns the next cycle that it knows to have any.
  Cycle tick(Cycle now);

 private:
  DeviceConfig device_;
  DmaContext context_;
  ReadChannel channel_;
  LoadDma loads_;
  StoreDma stores_;
  bool stores_turn_ = false;
};

}  // namespace systole
