#pragma once

#include "sw/compiler/schedule.h"

// Given values that no scale suits. Each function throws InputError, naming the tensor.
namespace systole {

/// A NaN would spoil every scale and sum that it meets, and so would an infinity in a product.
void require_sound_weights(const Graph& imported);

/// Where a layer multiplies integers, a NaN in an input could become 0 and leave no trace.
void require_sound_inputs(const Schedule& schedule);

}  // namespace systole
