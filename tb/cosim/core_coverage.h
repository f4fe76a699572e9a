#pragma once

#include "tb/cosim/core_program.h"
#include "tb/cosim/test_outcome.h"

namespace systole {

/// Counts what a program has had the core do, by the model's outcome. Bins that it did not reach
/// are there too, with 0.
void cover(const CoreProgram& program, const CoreOutcome& outcome, Bins& bins);

}  // namespace systole
