#pragma once

#include <deque>

#include "sc_models/tlm/clock.h"

namespace systole {

/// The end of a command. A unit may announce it ahead of time.
struct Completion {
  Cycle at = 0;
  bool ok = true;  ///< False if the memory refused one of its bursts.
};

/// In the order in which the commands started.
using Completions = std::deque<Completion>;

}  // namespace systole
