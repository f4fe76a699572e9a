#pragma once

#include "sw/compiler/operation.h"

namespace systole {

/// What a VectorWork of this shape computes, with its tensors at address 0. Throws InputError for
/// operands that its operation has no meaning for.
VectorOperation vector_operation_of(const VectorShape& shape, DType dtype);

}  // namespace systole
