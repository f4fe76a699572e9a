#include "tb/reference/interleave.h"

#include <algorithm>

namespace systole::reference {

Graph interleaved(const Graph& compiled, const std::vector<Node>& preparation,
                  std::vector<size_t>& steps) {
  const size_t layers = compiled.nodes.size();
  std::vector<size_t> first_use(compiled.tensors.size(), layers);
  const auto use = [&](const Node& node, size_t layer) {
    for (const View& input : node.inputs)
      first_use[input.tensor] = std::min(first_use[input.tensor], layer);
    first_use[node.output.tensor] = std::min(first_use[node.output.tensor], layer);
  };
  for (size_t layer = 0; layer < layers; ++layer) use(compiled.nodes[layer], layer);
  std::vector<std::vector<const Node*>> before(layers + 1);
  for (auto node = preparation.rbegin(); node != preparation.rend(); ++node) {
    const size_t layer = first_use[node->output.tensor];
    before[layer].push_back(&*node);
    use(*node, layer);
  }

  Graph plan{.tensors = compiled.tensors, .outputs = compiled.outputs};
  for (size_t layer = 0; layer <= layers; ++layer) {
    for (auto node = before[layer].rbegin(); node != before[layer].rend(); ++node)
      plan.nodes.push_back(**node);
    if (layer == layers) break;
    steps.push_back(plan.nodes.size());
    plan.nodes.push_back(compiled.nodes[layer]);
  }
  return plan;
}

}  // namespace systole::reference
