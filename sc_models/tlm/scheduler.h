#pragma once

#include <functional>
#include <queue>
#include <systemc>
#include <utility>
#include <vector>

#include "sc_models/tlm/clock.h"

namespace systole {

/// The one process that clocks the units of a device. It visits only the cycles that a unit has
/// asked for, and within a cycle takes the units in the order in which they were added, so that
/// delta cycles never decide an arbitration.
class Scheduler : public sc_core::sc_module {
 public:
  using Tick = std::function<void(Cycle now)>;

  Scheduler(const sc_core::sc_module_name& name, double clock_mhz);

  const Clock& clock() const { return clock_; }
  size_t add(Tick tick);
  /// The earliest request wins: a woken unit must ask again for its later ones. The present cycle
  /// may be asked for only on behalf of a unit whose turn is still to come.
  void wake_at(size_t unit, Cycle cycle);

 private:
  using SC_CURRENT_USER_MODULE = Scheduler;

  struct Unit {
    Tick tick;
    Cycle due = kNever;
  };
  using Request = std::pair<Cycle, size_t>;

  void run_cycle();

  Clock clock_;
  std::vector<Unit> units_;
  /// Also holds requests that an earlier one has replaced.
  std::priority_queue<Request, std::vector<Request>, std::greater<>> requests_;
  Cycle notified_ = kNever;
  sc_core::sc_event edge_;
};

/// A unit's handle on the scheduler.
class Alarm {
 public:
  Alarm(Scheduler& scheduler, Scheduler::Tick tick)
      : scheduler_(scheduler), unit_(scheduler.add(std::move(tick))) {}

  const Clock& clock() const { return scheduler_.clock(); }
  void wake_at(Cycle cycle) { scheduler_.wake_at(unit_, cycle); }

  /// The cycle in which an input that arrives after `delay` takes effect. It begins at a later
  /// edge, never the same one, so delta cycles cannot change the outcome.
  Cycle cycle_after(const sc_core::sc_time& delay) const {
    return clock().cycle_at(sc_core::sc_time_stamp() + delay) + 1;
  }

  /// Wakes in that cycle, and returns it.
  Cycle wake_after(const sc_core::sc_time& delay) {
    const Cycle cycle = cycle_after(delay);
    wake_at(cycle);
    return cycle;
  }

 private:
  Scheduler& scheduler_;
  size_t unit_;
};

}  // namespace systole
