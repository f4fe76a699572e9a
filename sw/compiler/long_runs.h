#pragma once

#include "sc_models/spec/descriptors.h"

namespace systole {

/// A command with the same effect, in longer runs where there is one: each run costs the DMA a
/// step, however short it is.
Action in_long_runs(const Action& action);

}  // namespace systole
