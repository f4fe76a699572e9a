#pragma once

#include "tb/cli/arguments.h"
#include "tb/cli/journal.h"
#include "tb/explore/sweep.h"

namespace systole {

/// The sweep that the flags and the --spec file ask for; where both speak, the flags win. It is
/// valid, and its workloads have been read. Throws InputError.
Sweep sweep_from(Arguments arguments, Journal& journal);

}  // namespace systole
