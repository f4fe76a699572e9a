#pragma once

#include "sw/compiler/operation.h"

namespace systole {

/// Where a program's instructions dequantise an operand of INT8, or quantise its result, has the
/// tensor's zero point and scale do that instead. They cost no cycles, and give the same bits.
void convert_in_accesses(VectorOperation& operation);

}  // namespace systole
