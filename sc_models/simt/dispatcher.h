#pragma once

#include <memory>

#include "sc_models/simt/atomic_unit.h"
#include "sc_models/simt/grid.h"

namespace systole {

/// Holds the grid that the cores' SIMT units work on, from the first LAUNCH to the next barrier.
class Dispatcher {
 public:
  Dispatcher(const DeviceConfig& device, bool timing_only);

  /// The first core to come reads the kernel through its `port`. Returns what is wrong, if
  /// anything.
  Fault join(const Launch& launch, size_t core, MemoryPort& port);
  RunningGrid& grid() { return *grid_; }
  uint64_t finished_blocks() const { return grid_ ? grid_->report.counters.blocks : 0; }
  AtomicUnit& atomics() { return atomics_; }
  /// Writes the report of the grid, if there is one, and forgets it. No unit may be at work.
  void close();

 private:
  Fault load(const Launch& launch, MemoryPort& port);

  Capabilities capabilities_;
  bool timing_only_;
  AtomicUnit atomics_;
  std::unique_ptr<RunningGrid> grid_;
  MemoryPort* port_ = nullptr;
  std::vector<bool> joined_;
};

}  // namespace systole
