#pragma once

#include <string>

#include "sw/import/workload.h"

namespace systole {

/// Throws InputError, naming the node and the cause.
Workload read_onnx(const std::string& path, const WorkloadOptions& options);

}  // namespace systole
