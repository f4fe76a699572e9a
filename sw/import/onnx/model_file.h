#pragma once

#include <string>

#include "sw/import/onnx/graph.h"

namespace systole::onnx_reader {

/// Keeps the values of small tensors only, and opens no other file. Throws InputError.
Model read_model(const std::string& path);

}  // namespace systole::onnx_reader
