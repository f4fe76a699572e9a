#pragma once

#include <vector>

#include "sw/compiler/schedule.h"

namespace systole {

/// For each tensor, whether it has real numbers that `dtype` may not hold, where FP32 frameworks
/// lose nothing, and that no engine reads or writes.
std::vector<bool> find_wide_tensors(const Schedule& schedule, DType dtype);

}  // namespace systole
