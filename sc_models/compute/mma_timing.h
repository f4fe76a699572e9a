#pragma once

#include <deque>

#include "sc_models/compute/mma_pace.h"

namespace systole {

/// When the MMA unit's fragments issue and finish. A MATMUL takes one step of K at a time, and in
/// each step issues all its fragments of sums in turn, at the unit's rate. A fragment cannot issue
/// until a pipeline's depth after the one whose sums it goes on from.
class MmaTiming {
 public:
  MmaTiming(const DeviceConfig& device, Counters& counters);

  /// Schedules and counts a MATMUL that arrives in cycle `now`; returns when its sums are back.
  Cycle schedule(const Matmul& matmul, Cycle now);
  /// The same for one 16-bit fragment from the SIMT unit, which counts its own cycles.
  Cycle schedule_fragment(Cycle now);
  /// The first cycle in which another can issue.
  Cycle free_at() const { return free_at_; }
  /// Cycles in the range in which the pipeline is emptying and a MATMUL could follow.
  Cycle starved_cycles(Cycle from, Cycle to) const;

 private:
  using Slots = MmaPace::Slots;

  struct InFlight {
    Matmul matmul;
    Slots last_step;
    Slots issued;
  };

  Slots sums_ready(const Matmul& matmul) const;

  MmaPace pace_;
  Cycle pipeline_cycles_;
  Counters& counters_;
  std::deque<InFlight> in_flight_;
  Slots issued_ = 0;
  Cycle free_at_ = 0;
  Cycle done_at_ = 0;
};

}  // namespace systole
