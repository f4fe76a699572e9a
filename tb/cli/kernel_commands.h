#pragma once

#include "tb/cli/commands.h"
#include "tb/cli/journal.h"

namespace systole {

ExitStatus kernel_command(const Arguments& arguments, Journal& journal);
ExitStatus occupancy_command(const Arguments& arguments, Journal& journal);

}  // namespace systole
