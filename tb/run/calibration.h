#pragma once

#include "sw/compiler/schedule.h"
#include "tb/run/request.h"

namespace systole {

/// Imports the file again with the inputs of `options.calibration`, and has the interpreter measure
/// each layer's inputs, so that all of `wanted` has ranges. A timing-only run only checks the
/// files, and gets nothing. Throws InputError, which names --calibrate.
Calibration calibrate(const WorkloadFile& file, const RunOptions& options, const Graph& wanted);

}  // namespace systole
