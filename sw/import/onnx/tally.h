#pragma once

#include <string>
#include <vector>

#include "sw/ir/workload.h"

namespace systole::onnx_reader {

/// One of the file's nodes, and those of the graph that it became.
struct TracedNode {
  std::string op;
  size_t first = 0, end = 0;
  bool is_constant = false;    ///< No input of the model reaches it.
  bool is_conversion = false;  ///< It counts as fused even without a node.
};

/// Removes the nodes and tensors that lead to no output and no product. Each traced node then has
/// its type on one of its nodes, or is counted as fused or as a view.
void prune_and_count(const std::vector<TracedNode>& traced, Workload& workload);

}  // namespace systole::onnx_reader
