#pragma once

#include "tb/flow/design.h"
#include "tb/verilated/rtl_parameters.h"

namespace systole {

/// Tiles of each type that the array has, and their results by plain arithmetic, for
/// exported/array_tb.sv. They depend on nothing else.
TestVectors array_vectors(const RtlParameters& array);

}  // namespace systole
