#pragma once

#include "tb/run/request.h"

namespace systole {

/// Settles each node's `is_sparse`: all that have weights with --sparse 2:4, and without it those
/// that the file marks, if the engine is the MMA unit. If it is not, they get a warning.
void choose_sparse_layers(Workload& workload, const RunOptions& options, Unit engine);

/// With every product dense. An importer that makes up for what pruning will drop marks the `rank`
/// by which it chooses as `is_sparse`, and that then puts every weight first.
Graph unpruned(Graph graph);

}  // namespace systole
