#pragma once

#include "tb/cli/commands.h"
#include "tb/cli/journal.h"

namespace systole {

ExitStatus cosim_command(const Arguments& arguments, Journal& journal);
ExitStatus regress_command(const Arguments& arguments, Journal& journal);

}  // namespace systole
