#pragma once

#include <vector>

#include "sw/ir/graph.h"

namespace systole::reference {

/// The layers, with each node of the preparation as late as it can be, so that an interpreter
/// holds the weights of one layer at a time. `steps` is told where the layers went.
Graph interleaved(const Graph& compiled, const std::vector<Node>& preparation,
                  std::vector<size_t>& steps);

}  // namespace systole::reference
