#include <algorithm>
#include <iterator>

#include "sw/compiler/passes/passes.h"
#include "sw/compiler/passes/uses.h"

namespace systole {
namespace {

class CopyRemover {
 public:
  explicit CopyRemover(Schedule& schedule)
      : graph_(schedule.graph),
        uses_(find_uses(graph_)),
        views_(find_views(schedule)),
        histories_(graph_.tensors.size()) {
    for (const Node& node : schedule.preparation) histories_[node.output.tensor].is_staged = true;
    for (size_t i = 0; i < graph_.nodes.size(); ++i) {
      History& history = histories_[graph_.nodes[i].output.tensor];
      if (history.is_staged || std::holds_alternative<op::Scatter>(graph_.nodes[i].op))
        history.last_rewrite = i;
    }
  }

  /// Backwards, so that the parts of a part of a tensor move once.
  void run() {
    std::vector<bool> is_kept(graph_.nodes.size());
    for (size_t i = graph_.nodes.size(); i-- > 0;) is_kept[i] = !try_to_remove(i);
    keep_nodes(graph_.nodes, is_kept);
  }

 private:
  /// Of a tensor, and of those that have moved into it.
  struct History {
    bool is_staged = false;   ///< It has values before any node writes it.
    size_t last_rewrite = 0;  ///< The last node that may replace values which it had.
  };

  /// True if the two tensors may share their elements from the start.
  bool may_share(size_t index, TensorId from, TensorId to) const {
    const Uses& source = uses_[from];
    const Uses& target = uses_[to];
    if (!source.writers.empty() && source.writers.back() > index) return false;
    const bool is_rewritten = histories_[to].last_rewrite > index;
    // Otherwise the host would do all that the device is asked to.
    if (source.writers.empty() && target.readers.empty() && !is_rewritten) return false;
    const bool is_wanted_later =
        source.readers.size() > 1 || (source.is_output && !source.writers.empty());
    if (is_rewritten && is_wanted_later) return false;
    if (!histories_[to].is_staged) return true;
    // What the target held before must be dead by the time that the source is written.
    return !source.writers.empty() && std::ranges::none_of(target.readers, [&](size_t reader) {
      return reader >= source.writers.front() && reader < index;
    });
  }

  bool try_to_remove(size_t index) {
    const Node& copy = graph_.nodes[index];
    if (function_of(copy) != Function::copy || copy.label.stands_alone) return false;
    const TensorId from = copy.inputs[0].tensor;
    const TensorId to = copy.output.tensor;
    const Tensor& source = graph_.tensors[from];
    Tensor& target = graph_.tensors[to];
    if (from == to || is_constant(source) || source.format != target.format ||
        source.kind != target.kind || !copy.inputs[0].covers(source.elements()) ||
        !may_share(index, from, to)) {
      return false;
    }
    if (!move_to_destination(copy, views_[from])) return false;
    if (source.origin != Origin::node && target.origin != Origin::state)
      target.origin = source.origin;
    std::ranges::remove_copy(uses_[from].readers, std::back_inserter(uses_[to].readers), index);
    // An input that only moves in is never replaced.
    if (!uses_[from].writers.empty()) histories_[to].is_staged |= histories_[from].is_staged;
    histories_[to].last_rewrite =
        std::max(histories_[to].last_rewrite, histories_[from].last_rewrite);
    return true;
  }

  Graph& graph_;
  std::vector<Uses> uses_;
  std::vector<std::vector<View*>> views_;
  std::vector<History> histories_;
};

}  // namespace

void stage_inputs(Schedule& schedule) {
  Graph& graph = schedule.graph;
  const std::vector<std::vector<View*>> views = find_views(schedule);
  std::vector<Node> copies;
  for (TensorId id = 0; id < views.size(); ++id) {
    Tensor tensor = graph.tensors[id];
    if (is_constant(tensor) || views[id].empty() || tensor.elements() == 0 ||
        std::holds_alternative<std::monostate>(tensor.values)) {
      continue;
    }
    const TensorId staged =
        graph.add({tensor.name, tensor.shape, tensor.kind, tensor.origin, {}, tensor.format});
    graph.tensors[id].format.reset();
    for (View* view : views[id]) view->tensor = staged;
    copies.push_back(
        copy_node({tensor.name}, whole_view(id, tensor.shape), whole_view(staged, tensor.shape)));
  }
  schedule.preparation.insert(schedule.preparation.end(), copies.begin(), copies.end());
}

void remove_copies(Schedule& schedule) { CopyRemover(schedule).run(); }

}  // namespace systole
