#pragma once

#include "sw/ir/graph.h"

namespace systole {

/// Sets `is_sparse` on each product and convolution whose B is weights, or is made from them alone.
void mark_sparse(Graph& graph);

/// The rows of a sparse product's B that share a scale, where `group` weights along K do. Throws
/// InputError if that would part a four.
uint64_t kept_in_group(uint64_t group, const Node& product);

}  // namespace systole
