#include "sc_models/tlm/scheduler.h"

namespace systole {

Scheduler::Scheduler(const sc_core::sc_module_name& name, double clock_mhz)
    : sc_module(name), clock_(clock_mhz) {
  SC_METHOD(run_cycle);
  sensitive << edge_;
  dont_initialize();
}

size_t Scheduler::add(Tick tick) {
  units_.push_back({std::move(tick)});
  return units_.size() - 1;
}

void Scheduler::wake_at(size_t unit, Cycle cycle) {
  if (cycle >= units_[unit].due) return;
  units_[unit].due = cycle;
  requests_.emplace(cycle, unit);
  if (cycle >= notified_) return;
  notified_ = cycle;
  edge_.notify(clock_.edge(cycle) - sc_core::sc_time_stamp());
}

void Scheduler::run_cycle() {
  const Cycle now = notified_;
  while (!requests_.empty()) {
    const auto [cycle, index] = requests_.top();
    Unit& unit = units_[index];
    if (cycle == unit.due && cycle > now) {
      notified_ = cycle;
      return edge_.notify(clock_.edge(cycle) - sc_core::sc_time_stamp());
    }
    requests_.pop();
    if (cycle != unit.due) continue;
    unit.due = kNever;
    unit.tick(now);
  }
  notified_ = kNever;
}

}  // namespace systole
