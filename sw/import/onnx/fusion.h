#pragma once

#include "sw/import/onnx/program.h"

namespace systole::onnx_reader {

/// Merges steps into the rows that an accelerator would run. Each node of the program ends up
/// with a row, or is counted in `fused` or in `views`. Throws InputError past kMaxLayers.
Workload fuse(Program program);

}  // namespace systole::onnx_reader
