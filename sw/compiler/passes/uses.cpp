#include "sw/compiler/passes/uses.h"

#include <algorithm>

namespace systole {

std::vector<Uses> find_uses(const Graph& graph, const std::vector<Node>& nodes) {
  std::vector<Uses> uses(graph.tensors.size());
  for (size_t i = 0; i < nodes.size(); ++i) {
    for (const View& input : nodes[i].inputs) uses[input.tensor].readers.push_back(i);
    uses[nodes[i].output.tensor].writers.push_back(i);
  }
  for (const Output& output : graph.outputs) uses[output.view.tensor].is_output = true;
  for (TensorId tensor = 0; tensor < uses.size(); ++tensor) {
    if (graph.tensors[tensor].origin == Origin::state) uses[tensor].is_output = true;
  }
  return uses;
}

std::vector<std::vector<View*>> find_views(Schedule& schedule) {
  std::vector<std::vector<View*>> views(schedule.graph.tensors.size());
  for (std::vector<Node>* nodes : {&schedule.preparation, &schedule.graph.nodes}) {
    for (Node& node : *nodes) {
      for (View& input : node.inputs) views[input.tensor].push_back(&input);
      views[node.output.tensor].push_back(&node.output);
    }
  }
  for (Output& output : schedule.graph.outputs) views[output.view.tensor].push_back(&output.view);
  return views;
}

bool may_run_later(const std::vector<Node>& nodes, size_t index, const std::vector<Uses>& uses) {
  return std::ranges::all_of(nodes[index].inputs, [&](const View& input) {
    if (input.tensor >= uses.size()) return true;  // A constant that the pass has made.
    const Uses& use = uses[input.tensor];
    if (use.writers.empty() || use.writers.back() < index) return true;
    return !use.is_output && !std::holds_alternative<op::Scatter>(nodes[use.writers.back()].op);
  });
}

std::optional<View> compose_for_node(const View& view, const View& place) {
  std::optional<View> composed = compose(view, place);
  if (composed && !dimensions_of(*composed)) composed.reset();
  return composed;
}

const Node* whole_writer(const Graph& graph, const std::vector<Uses>& uses, TensorId tensor) {
  if (graph.tensors[tensor].origin != Origin::node || uses[tensor].writers.size() != 1)
    return nullptr;
  const size_t index = uses[tensor].writers.front();
  const Node& node = graph.nodes[index];
  const bool is_whole = node.output.covers(graph.tensors[tensor].elements());
  return is_whole && may_run_later(graph.nodes, index, uses) ? &node : nullptr;
}

std::optional<std::vector<View>> inputs_behind(const View& view, const Node& node) {
  const std::optional<View> places = compose(view, inverse(node.output));
  std::vector<View> inputs;
  for (const View& input : node.inputs) {
    std::optional<View> composed = places ? compose_for_node(*places, input) : std::nullopt;
    if (!composed) return std::nullopt;
    inputs.push_back(std::move(*composed));
  }
  return inputs;
}

View without_repeats(const View& view, size_t kept) {
  View once{view.tensor, view.offset};
  const std::vector<Axes> dimensions = dimensions_of(view).value();
  for (size_t i = 0; i < view.rank(); ++i) {
    const bool repeats = i + kept < view.rank() && dimensions[i] == Axes{{view.shape[i], 0}};
    once.shape.push_back(repeats ? 1 : view.shape[i]);
    if (!repeats) once.axes.insert(once.axes.end(), dimensions[i].begin(), dimensions[i].end());
  }
  once.axes = merged(once.axes);
  return once;
}

bool move_views(const std::vector<View*>& views, const View& place) {
  std::vector<View> moved;
  for (const View* view : views) {
    std::optional<View> composed = compose_for_node(*view, place);
    if (!composed) return false;
    moved.push_back(std::move(*composed));
  }
  for (size_t i = 0; i < views.size(); ++i) *views[i] = std::move(moved[i]);
  return true;
}

bool move_to_destination(const Node& copy, const std::vector<View*>& views) {
  const std::optional<View> place = compose(inverse(copy.inputs[0]), copy.output);
  return place && move_views(views, *place);
}

void keep_nodes(std::vector<Node>& nodes, const std::vector<bool>& is_kept) {
  std::erase_if(nodes, [&](const Node& node) { return !is_kept[&node - nodes.data()]; });
}

void add_side(Node& node, op::Side side, const View& view) {
  op::Finish& finish = *finish_of(node);
  const auto place = static_cast<ptrdiff_t>(finish.first_side() + finish.sides.size());
  node.inputs.insert(node.inputs.begin() + place, view);
  finish.sides.push_back(side);
}

uint64_t row_length(const Node& node) {
  const size_t row_rank = std::get<op::Expression>(node.op).row_rank;
  return elements_in(std::span(node.inputs[0].shape).last(row_rank));
}

Node copy_node(const Label& label, View from, View to) {
  return {label, op::Expression{{{Function::copy}}}, {std::move(from)}, std::move(to)};
}

}  // namespace systole
