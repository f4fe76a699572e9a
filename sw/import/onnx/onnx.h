#pragma once

#include <string>

#include "sw/import/import.h"

namespace systole {

/// Throws InputError, naming the node or tensor but not the model's file.
Workload read_onnx(const std::string& path, const ImportOptions& options);

}  // namespace systole
