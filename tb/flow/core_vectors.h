#pragma once

#include "tb/flow/design.h"
#include "tb/verilated/core_parameters.h"

namespace systole {

/// For core_tb.sv: a memory with a program and its tensors, what a reference makes of that, and the
/// host's script. In each of INT8, FP16 and BF16 that the engine has, the program makes a product
/// with a transposed operand, a bias and INT8 results, and a convolution by a GATHER.
TestVectors core_vectors(const CoreParameters& core, uint64_t launch_cycles);

}  // namespace systole
