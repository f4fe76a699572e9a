#pragma once

#include <vector>

#include "sc_models/memory/dram_counters.h"
#include "sc_models/spec/counters.h"
#include "sc_models/spec/device_config.h"

namespace systole {

/// The counters of each core and of what the cores share, and the one sample that they make.
class CounterBlock {
 public:
  /// `memory` may be empty.
  CounterBlock(const DeviceConfig& device, MemoryCounters memory)
      : cores_(device.cores), has_l2_(device.l2.kib > 0), memory_(std::move(memory)) {}

  Counters& of_core(size_t core) { return cores_[core]; }
  Counters& shared() { return shared_; }

  /// The counts so far, without the memory's own.
  Counters running() const;
  /// Samples and clears.
  Counters take();

 private:
  std::vector<Counters> cores_;
  Counters shared_;
  bool has_l2_;
  MemoryCounters memory_;
  DramCounters memory_before_;
};

}  // namespace systole
