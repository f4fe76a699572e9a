#pragma once

#include "sw/ir/graph.h"

namespace systole {

/// True if any of its weights are a file's.
bool has_stored_weights(const Graph& graph);

/// Gives each seeded tensor its key and, where the importer left that open, a range that suits its
/// readers: indices lie within their table, and every layer's output has a size of about 1.
void seed_values(Graph& graph, uint64_t seed);

/// The largest size among the values that it is given or seeded with.
double largest_in(const Tensor& tensor);

/// For each tensor, about the largest magnitude to expect, from shapes and seeded ranges alone.
/// Narrow formats take their scales from this. Call it after seed_values().
std::vector<double> expected_ranges(const Graph& graph);

}  // namespace systole
