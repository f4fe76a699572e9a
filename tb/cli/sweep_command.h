#pragma once

#include "tb/cli/commands.h"
#include "tb/cli/journal.h"

namespace systole {

ExitStatus sweep_command(const Arguments& arguments, Journal& journal);
ExitStatus sweep_point_command(const Arguments& arguments);

}  // namespace systole
