#pragma once

#include "sw/ir/workload.h"

// What only a whole graph tells about the way into a file's quantised tensors.
namespace systole::onnx_reader {

/// Has a product of integers quantise its own result, with any ReLU and clip, where nothing else
/// reads that. Its store then multiplies by one FP32 for each column, as ONNX Runtime does. That
/// is no exact rewrite, since a tie may fall the other way, so it is not the compiler's to make.
void requantise_in_stores(Workload& workload);

/// Keeps in FP32 what is computed only to be quantised, as rounding twice would change integers.
/// Products of floats keep their type.
void widen_before_rounding(Graph& graph);

}  // namespace systole::onnx_reader
