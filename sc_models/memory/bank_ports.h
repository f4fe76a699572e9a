#pragma once

#include <algorithm>
#include <cstdint>

#include "sc_models/base/fifo.h"
#include "sc_models/tlm/clock.h"

namespace systole {

/// The cycles in which loads have a port of the banks. They go first, and stores take what is left.
class TakenCycles {
 public:
  /// A stretch joins the one before if they touch.
  void take(Cycle first, Cycle end) {
    if (first == end) return;
    if (stretches_.empty() || latest().end < first) return stretches_.push({first, end});
    latest().end = std::max(latest().end, end);
  }

  /// The cycle after the last of so many steps, which begin at `from` and take the free cycles.
  Cycle end_of_steps(Cycle from, uint64_t steps) const {
    for (uint32_t place = 0; place < stretches_.size(); ++place) {
      const Stretch& taken = stretches_[place];
      if (from + steps <= taken.first) break;
      steps -= taken.first - std::min(from, taken.first);
      from = std::max(from, taken.end);
    }
    return from + steps;
  }

  void forget_before(Cycle cycle) {
    while (!stretches_.empty() && stretches_.front().end <= cycle) stretches_.remove(0);
  }

 private:
  struct Stretch {
    Cycle first, end;
  };

  Stretch& latest() { return stretches_[stretches_.size() - 1]; }

  Fifo<Stretch> stretches_;
};

/// What the loads leave of the read port and the write port that the two DMAs share.
struct BankPorts {
  TakenCycles reading;
  TakenCycles reading_or_writing;

  void forget_before(Cycle cycle) {
    reading.forget_before(cycle);
    reading_or_writing.forget_before(cycle);
  }
};

}  // namespace systole
