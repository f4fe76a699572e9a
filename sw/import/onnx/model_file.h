#pragma once

#include <string>

#include "sw/import/onnx/model.h"

namespace systole::onnx_reader {

/// Maps the file, leaves the values of its tensors there, and opens no other. Throws InputError.
Model read_model(const std::string& path);

}  // namespace systole::onnx_reader
