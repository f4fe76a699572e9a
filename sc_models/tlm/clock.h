#pragma once

#include <sysc/kernel/sc_time.h>

#include <cstdint>
#include <limits>

namespace systole {

using Cycle = uint64_t;
inline constexpr Cycle kNever = std::numeric_limits<Cycle>::max();

/// Converts between kernel time and the cycles of one clock, with no drift at any frequency.
/// It raises no events, so an idle model costs nothing.
class Clock {
 public:
  explicit Clock(double mhz);

  /// When `cycle` begins. Throws InputError beyond the range of kernel time.
  sc_core::sc_time edge(Cycle cycle) const;
  /// The cycle that `time` lies in.
  Cycle cycle_at(const sc_core::sc_time& time) const;
  /// The first cycle that begins at or after `time`.
  Cycle cycle_from(const sc_core::sc_time& time) const;

 private:
  uint64_t ticks_until(Cycle cycle) const;

  // A cycle lasts ticks_ / cycles_ units of the kernel's resolution.
  uint64_t ticks_;
  uint64_t cycles_;
};

}  // namespace systole
