#pragma once

#include <optional>
#include <vector>

#include "sc_models/spec/device_config.h"
#include "sw/compiler/compile.h"

namespace systole {

/// For each layer, the earlier one whose figures may stand for its own.
using Repeats = std::vector<std::optional<size_t>>;

/// Finds blocks of layers that come three or more times in a row and are mapped alike, as a
/// transformer's are. One that finds the L2 as the later ones will stands for those, if their
/// tensors come to `least_bytes`.
Repeats find_repeats(const Executable& executable, const L2Config& l2, uint64_t least_bytes);

}  // namespace systole
