#pragma once

#include <optional>

#include "sw/io/yaml_node.h"
#include "sw/ir/workload.h"

namespace systole {

/// A batch that is given replaces the file's. Throws InputError with the line and the cause.
Workload read_network(const YamlNode& root, std::optional<uint64_t> batch);

}  // namespace systole
