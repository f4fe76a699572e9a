#pragma once

#include <vector>

#include "sc_models/spec/capabilities.h"
#include "sw/compiler/cost_model.h"

namespace systole {

struct RatedPlan {
  Plan plan;
  Estimate estimate;
};

/// Throws InputError for a shape or types that the device cannot run, if `pinned` cannot give right
/// results, or, giving both sizes, unless the local memory holds the least block that agrees with
/// it. Any operation that passes has a plan.
void require_a_plan(const Operation& operation, const Capabilities& device, bool may_swap,
                    const Tiling& pinned);

/// The `most` plans of least estimated cost that agree with `pinned`, the best first; none if
/// nothing fits. Unless they are pinned, blocks are whole tiles except at a matrix's edge, and
/// without overlap K is split only if one tile of full depth does not fit.
std::vector<RatedPlan> rank_plans(const Operation& operation, const Capabilities& device,
                                  bool may_swap, const Tiling& pinned, uint64_t most);

}  // namespace systole
