#pragma once

#include "tb/run/request.h"

namespace systole {

/// A graph of one product, whose tensors have their formats given. To verify, it keeps the values
/// of float files as they were before rounding. Throws InputError, naming the
/// file, for an operand of another shape or with a value that its type cannot hold.
Workload gemm_workload(const GemmRequest& request, const RunOptions& options);

}  // namespace systole
