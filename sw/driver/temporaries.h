#pragma once

#include <optional>
#include <vector>

#include "sw/compiler/mapping.h"

namespace systole {

/// For steps that name only addresses in memory: each one's output, with the steps that read it
/// before it is overwritten. Nothing where none does, or one reads past its ends.
std::vector<std::optional<Temporary>> trace_outputs(const std::vector<Step>& steps);

}  // namespace systole
