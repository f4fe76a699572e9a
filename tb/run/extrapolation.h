#pragma once

#include "sc_models/spec/counters.h"

namespace systole {

/// True if a sample's engines were so busy that later waves will take as long. Where they wait for
/// memory, the cores drift apart and share less in the L2, and no sample foretells how much.
bool is_steady(const Counters& sample);

/// The counters of a layer of `macs`, from two runs of only some of its waves: the rest is taken to
/// cost, for each MAC, what the longer run added to the shorter. Stalls still add up.
Counters extrapolate(const Counters& shorter, const Counters& longer, uint64_t macs);

}  // namespace systole
