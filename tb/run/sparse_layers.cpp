#include "tb/run/sparse_layers.h"

#include <fmt/core.h>

#include <algorithm>

#include "sc_models/base/text.h"
#include "sw/compiler/passes/prune.h"

namespace systole {
namespace {

bool is_sparse_product(const Node& node) {
  return finish_of(node) != nullptr && node.label.is_sparse;
}

void clear_sparsity(Graph& graph) {
  for (Node& node : graph.nodes) node.label.is_sparse = false;
}

}  // namespace

void choose_sparse_layers(Workload& workload, const RunOptions& options, Unit engine) {
  Graph& graph = workload.graph;
  if (options.is_sparse == false) return clear_sparsity(graph);
  if (options.is_sparse == true) return mark_sparse(graph);
  const auto marked = std::ranges::find_if(graph.nodes, is_sparse_product);
  if (marked == graph.nodes.end() || engine == Unit::mma) return;
  workload.warnings.push_back(
      fmt::format("{}: sparsity is not modelled on the array, so the 2:4 layers, such as {}, are "
                  "simulated dense; --engine mma runs them sparse",
                  printable(workload.name), in_quotes(marked->label.name)));
  clear_sparsity(graph);
}

Graph unpruned(Graph graph) {
  for (Node& node : graph.nodes) {
    if (node.label.is_sparse && function_of(node) == Function::rank)
      node.op = op::Expression{{{Function::less, {0, 0}}}};
  }
  clear_sparsity(graph);
  return graph;
}

}  // namespace systole
