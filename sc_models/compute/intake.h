#pragma once

#include <algorithm>

#include "sc_models/spec/core_timing.h"
#include "sc_models/tlm/clock.h"

namespace systole {

/// The front of an engine, which takes one MATMUL at a time and sets it up.
class Intake {
 public:
  /// For one that is offered in cycle `now`, returns when it may read an operand.
  Cycle set_up(Cycle now) { return free_at_ = std::max(free_at_, now) + kSetupCycles; }

 private:
  Cycle free_at_ = 0;
};

}  // namespace systole
