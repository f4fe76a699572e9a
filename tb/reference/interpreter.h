#pragma once

#include <vector>

#include "sw/ir/graph.h"

namespace systole {

/// The graph's outputs, each dense and row-major, by plain loops in FP64. It shares no code with
/// the compiler or the device. Throws InputError for an index outside its table.
std::vector<std::vector<double>> interpret(const Graph& graph);

}  // namespace systole
