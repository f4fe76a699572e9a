#pragma once

#include "sw/import/onnx/emitter.h"
#include "sw/ir/workload.h"

namespace systole::onnx_reader {

/// Tells a workload which types and scales its file has. In a narrow file, the products that are
/// left in floats are to stay wide, unless the user has given a type.
void note_stated_types(const Emitter& emitter, Workload& workload);

}  // namespace systole::onnx_reader
