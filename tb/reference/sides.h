#pragma once

#include <functional>
#include <vector>

#include "tb/reference/windows.h"

// What the sides of a quantised or sparse product mean for one of its terms.
namespace systole::reference {

/// Gives `count` elements of one of a node's inputs, from `first` on.
using InputReader =
    std::function<std::vector<double>(size_t input, uint64_t first, uint64_t count)>;

/// B, with any zero points and scales of its groups applied, and with zeros for what is pruned.
std::vector<double> weights_of(const Node& node, const Term& term, const InputReader& read);

/// That side's scale for each of the term's outputs; empty if the node has none.
std::vector<double> output_scales_of(const Node& node, op::Side side, const Term& term,
                                     const InputReader& read);

}  // namespace systole::reference
