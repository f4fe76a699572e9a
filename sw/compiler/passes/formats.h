#pragma once

#include "sc_models/numerics/dtype.h"

namespace systole {

/// The scale with which a format holds values of up to `range`: 1, unless it is narrow.
float scale_for(DType format, double range);

}  // namespace systole
