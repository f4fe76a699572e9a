#include "sw/compiler/passes/wide_tensors.h"

#include <algorithm>
#include <cmath>

#include "sw/compiler/passes/uses.h"

namespace systole {
namespace {

/// A sum over a row can pass what 16 bits hold where its elements do not.
bool is_total(const Node& node) {
  const auto* expression = std::get_if<op::Expression>(&node.op);
  if (expression == nullptr) return false;
  const Function last = expression->code.back().function;
  return last == Function::sum || last == Function::product || last == Function::cumulative_sum ||
         (last == Function::mean && expression->code.size() > 1);
}

/// An engine reads or writes the tensor for this node. Attention's masks are the vector unit's.
bool multiplies(const Node& node, TensorId tensor) {
  if (attention_of(node) == nullptr) return finish_of(node) != nullptr;
  const auto operands = std::span(node.inputs).first(op::Attention::keep_input());
  return node.output.tensor == tensor || std::ranges::count(operands, tensor, &View::tensor) > 0;
}

class WideTensors {
 public:
  WideTensors(const Schedule& schedule, DType dtype)
      : graph_(schedule.graph),
        largest_(info(dtype).largest),
        uses_(find_uses(graph_)),
        reasons_(uses_.size()),
        reaches_softmax_(uses_.size()) {
    for (const std::vector<Node>* nodes : {&graph_.nodes, &schedule.preparation})
      std::for_each(nodes->rbegin(), nodes->rend(), [&](const Node& node) { trace_back(node); });
    for (const Node& node : schedule.preparation) follow_masks(node);
    for (const Node& node : graph_.nodes) {
      follow_masks(node);
      if (uses_[node.output.tensor].writers.size() == 1 &&
          (is_total(node) || reads_only_totals(node))) {
        mark(node.output, Reason::total);
      }
    }
  }

  bool has(TensorId tensor) const { return reasons_[tensor] != Reason::none; }

 private:
  enum class Reason : uint8_t { none, total, mask };

  void mark(const View& view, Reason reason) {
    const auto is_product = [&](size_t node) {
      return multiplies(graph_.nodes[node], view.tensor);
    };
    const Uses& use = uses_[view.tensor];
    if (graph_.tensor_of(view).kind == Kind::real &&
        std::ranges::none_of(use.readers, is_product) &&
        std::ranges::none_of(use.writers, is_product)) {
      reasons_[view.tensor] = std::max(reasons_[view.tensor], reason);
    }
  }

  /// Such as a norm that is kept above 1e-12.
  bool reads_only_totals(const Node& node) const {
    const auto count = [&](const auto& is_so) { return std::ranges::count_if(node.inputs, is_so); };
    const auto totals = count([&](const View& input) {
      return reasons_[input.tensor] == Reason::total &&
             input.distinct_elements() == node.output.elements();
    });
    const auto numbers = count([&](const View& x) { return graph_.number_in(x).has_value(); });
    return totals > 0 && totals + numbers == std::ssize(node.inputs);
  }

  /// From each softmax, as far as a product or another function of rows.
  void trace_back(const Node& node) {
    if (const op::Attention* attention = attention_of(node)) {
      if (attention->has_bias) reaches_softmax_[node.inputs[attention->bias_input()].tensor] = true;
      return;
    }
    const auto* expression = std::get_if<op::Expression>(&node.op);
    const Function last = expression != nullptr ? expression->code.back().function : Function::copy;
    const bool passes_on =
        reaches_softmax_[node.output.tensor] && !works_on_rows(last) && finish_of(node) == nullptr;
    if (!passes_on && info(last).op != VectorOp::softmax) return;
    for (const View& input : node.inputs) reaches_softmax_[input.tensor] = true;
  }

  /// A mask hides with a number such as FP32's lowest. Infinity is no substitute: a row that is all
  /// hidden would lose its equal shares, and infinity times 0 is NaN.
  void follow_masks(const Node& node) {
    const auto hides = [&](const View& input) {
      const double size = std::abs(graph_.number_in(input).value_or(0));
      return reasons_[input.tensor] == Reason::mask || (std::isfinite(size) && size > largest_);
    };
    if (!reaches_softmax_[node.output.tensor] || std::ranges::none_of(node.inputs, hides)) return;
    mark(node.output, Reason::mask);
    // A file may hold a part of the mask, which then looks like weights.
    for (const View& input : node.inputs) {
      if (graph_.tensor_of(input).origin == Origin::weights) mark(input, Reason::mask);
    }
  }

  const Graph& graph_;
  double largest_;
  std::vector<Uses> uses_;
  std::vector<Reason> reasons_;
  std::vector<bool> reaches_softmax_;
};

}  // namespace

std::vector<bool> find_wide_tensors(const Schedule& schedule, DType dtype) {
  const WideTensors wide(schedule, dtype);
  std::vector<bool> is_wide(schedule.graph.tensors.size());
  for (TensorId id = 0; id < is_wide.size(); ++id) is_wide[id] = wide.has(id);
  return is_wide;
}

}  // namespace systole
