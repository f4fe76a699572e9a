#pragma once

#include <fmt/core.h>

#include <algorithm>

#include "sc_models/compute/array_pins.h"
#include "sc_models/tlm/clock.h"

namespace systole {

/// A model that is stuck has no event left, but RTL is clocked for ever. This is shared by a
/// device's cores, since one may wait for as long as another works.
class HangWatch {
 public:
  static constexpr Cycle kPatienceCycles = 100'000;

  /// Something has moved, or is sure to until that cycle.
  void note_work(Cycle cycle) { worked_at_ = std::max(worked_at_, cycle); }

  /// Throws ArrayError if nothing has for too long.
  void check(size_t core, Cycle now) const {
    if (now <= worked_at_ + kPatienceCycles) return;
    throw ArrayError(fmt::format(
        "time-out: RTL core {} has hung in cycle {}; for {} cycles since, it has moved no data and "
        "reached no barrier, and --waves shows where it stands",
        core, worked_at_, kPatienceCycles));
  }

 private:
  Cycle worked_at_ = 0;
};

}  // namespace systole
