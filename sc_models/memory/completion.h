#pragma once

#include <deque>

#include "sc_models/spec/registers.h"
#include "sc_models/tlm/clock.h"

namespace systole {

/// The end of a command. A unit may announce it ahead of time.
struct Completion {
  Cycle at = 0;
  Fault fault = Fault::none;
  uint64_t clipped = 0;  ///< Of the values that the DMA wrote for it.
};

/// In the order in which the commands started.
using Completions = std::deque<Completion>;

}  // namespace systole
