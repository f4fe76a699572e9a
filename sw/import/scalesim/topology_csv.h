#pragma once

#include <optional>
#include <string_view>

#include "sw/ir/workload.h"

namespace systole {

/// A batch that is given replaces the file's. Throws InputError with the line and the cause.
Workload read_topology_csv(std::string_view text, std::optional<uint64_t> batch);

}  // namespace systole
