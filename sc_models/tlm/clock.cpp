#include "sc_models/tlm/clock.h"

#include <cmath>
#include <numeric>

#include "sc_models/base/error.h"

namespace systole {

using sc_core::sc_time;

namespace {

using Wide = unsigned __int128;

/// Most clocks have a whole number of ticks a cycle, and a 128-bit division is slow.
Wide divide(Wide value, uint64_t divisor) {
  if (divisor == 1) return value;
  return value >> 64 == 0 ? static_cast<uint64_t>(value) / divisor : value / divisor;
}

}  // namespace

Clock::Clock(double mhz)
    : ticks_(sc_time(1, sc_core::SC_SEC).value()), cycles_(std::llround(mhz * 1e6)) {
  const uint64_t common = std::gcd(ticks_, cycles_);
  ticks_ /= common;
  cycles_ /= common;
}

sc_time Clock::edge(Cycle cycle) const { return sc_time::from_value(ticks_until(cycle)); }

uint64_t Clock::ticks_until(Cycle cycle) const {
  const Wide ticks = divide(Wide{cycle} * ticks_ + cycles_ - 1, cycles_);
  if (ticks >> 63 != 0) throw InputError("the run lasts longer than SystemC can count time");
  return static_cast<uint64_t>(ticks);
}

Cycle Clock::cycle_at(const sc_time& time) const {
  return static_cast<Cycle>(divide(Wide{time.value()} * cycles_, ticks_));
}

Cycle Clock::cycle_from(const sc_time& time) const {
  const Cycle cycle = cycle_at(time);
  return ticks_until(cycle) == time.value() ? cycle : cycle + 1;
}

}  // namespace systole
