#pragma once

#include "tb/cli/arguments.h"
#include "tb/explore/journal.h"

namespace systole {

enum ExitStatus : int { kDone = 0, kCheckFailed = 1, kBadInput = 2, kFailure = 3 };

/// Carries out the command and prints its result. Bad input and failures are exceptions.
ExitStatus execute(const Arguments& arguments);

// Those that have a file of their own.
ExitStatus kernel_command(const Arguments& arguments, Journal& journal);
ExitStatus occupancy_command(const Arguments& arguments, Journal& journal);
ExitStatus cosim_command(const Arguments& arguments, Journal& journal);
ExitStatus regress_command(const Arguments& arguments, Journal& journal);
ExitStatus signoff_command(const Arguments& arguments, Journal& journal);
ExitStatus sweep_command(const Arguments& arguments, Journal& journal);
ExitStatus memtrace_command(const Arguments& arguments, Journal& journal);

}  // namespace systole
