#pragma once

#include "sw/ir/graph.h"
#include "tb/cosim/random.h"

namespace systole::test {

/// A few nodes of every kind, with odd sizes, that read each other through every kind of view. A
/// `smooth` graph has no step, pole or steep slope, so that small errors stay small.
Graph random_graph(Random& random, bool smooth);

}  // namespace systole::test
