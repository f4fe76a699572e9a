#pragma once

#include "tb/run/result.h"

namespace systole {

/// Adds warnings of outputs that are not finite, or else of layers that clip enough to matter.
/// Throws InputError for a NaN that answers the user's own inputs, in a type that is narrower than
/// the model's and that the user did not choose.
void check_ranges(RunResult& result, const Graph& compiled);

}  // namespace systole
