#pragma once

#include "sc_models/device/register_block.h"
#include "sc_models/spec/descriptors.h"

namespace systole {

/// A core as the Coordinator sees it.
class CoreControl {
 public:
  virtual ~CoreControl() = default;

  /// It has work to begin, is at a barrier, or is stopping.
  virtual bool needs_coordinator() const = 0;
  virtual bool has_work() const = 0;
  virtual void begin_submission(Cycle first_cycle, uint64_t dma_limit) = 0;
  /// The barrier that is next, if every command before it has finished.
  virtual const Barrier* barrier() const = 0;
  /// It brings the core's counters up to date, for the sample.
  virtual void pass_barrier(Cycle now) = 0;
  /// From now on, or no longer, the barrier waits for the L2 to write back what was stored.
  virtual void await_stores(bool awaits, Cycle now) = 0;
  /// Stops at that barrier, as one that can never be passed.
  virtual void refuse_barrier(Fault cause) = 0;
  /// Starts nothing more.
  virtual void stop() = 0;
  virtual bool has_fault() const = 0;
  virtual bool is_quiet() const = 0;
  /// Drops what waits, once it has stopped and is quiet. Returns its first fault, if any.
  virtual FaultReport abandon_submission() = 0;
};

}  // namespace systole
