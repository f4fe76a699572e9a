#pragma once

#include <optional>
#include <vector>

#include "sc_models/numerics/mma_datapath.h"
#include "tb/reference/interval.h"
#include "tb/reference/reference_attention.h"

namespace systole::reference {

/// What a correct device may give for an attention node of `graph`, before that is rounded to the
/// output's format. It is the definition with each power, and each key or value that has scales,
/// rounded to the operands' format, as docs/reference/attention.md states, and the worst that FP32
/// and the engine's sums can add. Without a `datapath` the engine is the array.
std::vector<Interval> attention_bounds(const Node& node, const Graph& graph,
                                       const InputReader& read,
                                       const std::optional<MmaDatapath>& datapath);

}  // namespace systole::reference
