#include "sw/compiler/passes/packing.h"

#include <fmt/format.h>

#include <algorithm>

#include "sw/compiler/passes/uses.h"

namespace systole {
namespace {

/// The same for twins that have the same bytes.
std::string key_of(const Twin& twin) {
  return fmt::format(
      "{};{};{};{}", describe(View{twin.from.tensor, twin.from.offset, twin.from.axes}),
      describe(View{0, 0, twin.to.axes}), info(twin.tensor.format.value()).name, twin.tensor.scale);
}

}  // namespace

Packer::Packer(Schedule& schedule)
    : schedule_(schedule), graph_(schedule.graph), view_counts_(graph_.tensors.size()) {
  std::ranges::transform(find_views(schedule), view_counts_.begin(), &std::vector<View*>::size);
  for (const Node& node : schedule.preparation) {
    if (graph_.tensor_of(node.output).origin == Origin::input)
      staging_.emplace(node.output.tensor, node);
  }
}

std::optional<View> Packer::take_from_host(const View& view) {
  const Tensor& tensor = graph_.tensor_of(view);
  if (is_constant(tensor)) return view;
  const auto staged = staging_.find(view.tensor);
  if (staged == staging_.end() || view_counts_[view.tensor] != 2) return std::nullopt;
  const Node& copy = staged->second;
  if (!view.covers(tensor.elements()) || !copy.output.covers(tensor.elements()))
    return std::nullopt;
  const std::optional<View> order = compose(view, inverse(copy.output));
  std::optional<View> source = order ? compose_for_node(*order, copy.inputs[0]) : std::nullopt;
  if (source) view_counts_[view.tensor] = 0;
  return source;
}

View Packer::pack(const View& view, const Arrangement& arrangement, const Holding& holding) {
  Twin twin = plan_twin(graph_, view, arrangement, holding);
  const auto [found, is_new] = packed_.try_emplace(key_of(twin), graph_.tensors.size());
  if (is_new) {
    twin.tensor.origin = graph_.tensor_of(view).origin;
    twin = add_twin(graph_, std::move(twin));
    packings_.push_back(copy_node({}, twin.from, twin.to));
  }
  twin.view.tensor = found->second;
  return twin.view;
}

std::optional<View> Packer::find_packed(const View& view, const Holding& holding) const {
  Twin twin = plan_twin(graph_, view, as_in_memory(view), holding);
  const auto found = packed_.find(key_of(twin));
  if (found == packed_.end()) return std::nullopt;
  twin.view.tensor = found->second;
  return twin.view;
}

void Packer::finish() {
  std::vector<Node>& nodes = schedule_.preparation;
  std::erase_if(nodes, [&](const Node& node) { return view_counts_[node.output.tensor] == 0; });
  std::ranges::move(packings_, std::back_inserter(nodes));
  // The host's tensors may have come with a format for their copies.
  for (const Node& node : nodes) {
    for (const View& input : node.inputs) graph_.tensors[input.tensor].format.reset();
  }
  pack_as_it_is_made();
}

/// Where only a packing reads what the host computes, it computes the packed tensor at once.
void Packer::pack_as_it_is_made() {
  std::vector<Node>& nodes = schedule_.preparation;
  const std::vector<Uses> uses = find_uses(graph_, nodes);
  const std::vector<std::vector<View*>> views = find_views(schedule_);
  std::vector<bool> is_kept(nodes.size(), true);
  for (size_t i = 0; i < nodes.size(); ++i) {
    const View& from = nodes[i].inputs[0];
    const Uses& use = uses[from.tensor];
    const std::optional<DType> format = graph_.tensor_of(nodes[i].output).format;
    if (function_of(nodes[i]) != Function::copy || !format || is_packed(*format) ||
        use.writers.empty() || use.readers.size() > 1 ||
        !from.covers(graph_.tensor_of(from).elements())) {
      continue;
    }
    is_kept[i] = !move_to_destination(nodes[i], views[from.tensor]);
  }
  keep_nodes(nodes, is_kept);
}

}  // namespace systole
