#pragma once

#include <optional>
#include <vector>

#include "sw/compiler/schedule.h"

// What the passes ask about a graph.

namespace systole {

/// Of one tensor, by the nodes of one list. Nodes are in order, and once for each view.
struct Uses {
  std::vector<size_t> writers, readers;
  bool is_output = false;

  /// One node writes it, and it matters only to those that read it.
  bool is_private() const { return writers.size() == 1 && !is_output; }
};

/// For each tensor.
std::vector<Uses> find_uses(const Graph& graph, const std::vector<Node>& nodes);
inline std::vector<Uses> find_uses(const Graph& graph) { return find_uses(graph, graph.nodes); }

/// For each tensor, every view of it in the schedule.
std::vector<std::vector<View*>> find_views(Schedule& schedule);

/// The tensor is known before any input is.
inline bool is_constant(const Tensor& tensor) {
  return tensor.origin == Origin::weights || tensor.origin == Origin::constant;
}

inline bool may_fuse(const Label& one, const Label& other) {
  return (!one.stands_alone && !other.stands_alone) ||
         (one.name == other.name && one.place == other.place);
}

/// True if the node would read the same if it ran later.
bool may_run_later(const std::vector<Node>& nodes, size_t index, const std::vector<Uses>& uses);

/// As compose(), but only if a node could use the result.
std::optional<View> compose_for_node(const View& view, const View& place);

/// The one node that writes all of a tensor, if it would do the same later.
const Node* whole_writer(const Graph& graph, const std::vector<Uses>& uses, TensorId tensor);

/// For a view of an element-wise node's output, the same views of its inputs, if a node could use
/// them.
std::optional<std::vector<View>> inputs_behind(const View& view, const Node& node);

/// The view without the dimensions along which it only repeats, which become 1. The last `kept`
/// stay as they are.
View without_repeats(const View& view, size_t kept = 0);

/// Makes all `views` of a tensor views of its new `place`, if each can be.
bool move_views(const std::vector<View*>& views, const View& place);

/// Likewise for the tensor that `copy` reads, whole: its new place is where the copy puts it.
bool move_to_destination(const Node& copy, const std::vector<View*>& views);

/// Keeps those for which `is_kept` holds.
void keep_nodes(std::vector<Node>& nodes, const std::vector<bool>& is_kept);

/// After those that the product has.
void add_side(Node& node, op::Side side, const View& view);

/// A product's K: how many terms each of its sums has.
inline uint64_t sum_length(const Node& product) {
  return macs_of(product) / product.output.elements();
}

/// Of an expression.
uint64_t row_length(const Node& node);

Node copy_node(const Label& label, View from, View to);

}  // namespace systole
