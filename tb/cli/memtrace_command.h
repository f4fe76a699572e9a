#pragma once

#include "tb/cli/commands.h"
#include "tb/cli/journal.h"

namespace systole {

ExitStatus memtrace_command(const Arguments& arguments, Journal& journal);

}  // namespace systole
