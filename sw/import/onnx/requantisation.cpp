#include "sw/import/onnx/requantisation.h"

#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>
#include <vector>

#include "sw/ir/builder.h"

namespace systole::onnx_reader {
namespace {

bool has_narrow_operands(const Node& node) {
  return node.label.types && needs_scale(node.label.types->operands);
}

/// What lies between a product and its quantised result.
struct Requantisation {
  std::vector<size_t> nodes;
  size_t product = 0;
  View output;  ///< In the product's shape and order.
  double scale = 1, zero = 0;
  bool relu = false;
  double ceiling = HUGE_VAL;
};

class RequantisationFinder {
 public:
  explicit RequantisationFinder(const Graph& graph)
      : graph_(graph), writers_(graph.tensors.size()), reads_(graph.tensors.size()) {
    for (size_t i = 0; i < graph.nodes.size(); ++i) {
      writers_[graph.nodes[i].output.tensor].push_back(i);
      for (const View& input : graph.nodes[i].inputs) ++reads_[input.tensor];
    }
    for (const Output& output : graph.outputs) ++reads_[output.view.tensor];
  }

  /// Goes back through the nodes that quantise() writes, of which this would be the last.
  std::optional<Requantisation> ending_in(size_t index) {
    const Node& last = graph_.nodes[index];
    if (graph_.tensor_of(last.output).format != DType::int8 ||
        function_of(last) != Function::minimum || graph_.number_in(last.inputs[1]) != INT8_MAX) {
      return std::nullopt;
    }
    found_ = {.nodes = {index}};
    view_ = last.inputs[0];
    if (step_back(Function::maximum) != INT8_MIN) return std::nullopt;
    found_.zero = step_back(Function::add).value_or(0);
    if (!step_back(Function::round)) return std::nullopt;
    found_.scale = step_back(Function::divide).value_or(0);
    if (!(found_.scale > 0) || !step_back_over_clips()) return std::nullopt;

    const Node* product = sole_writer();
    if (product == nullptr || !has_narrow_operands(*product)) return std::nullopt;
    const std::optional<View> order = compose(product->output, inverse(view_));
    const std::optional<View> output = order ? compose(*order, last.output) : std::nullopt;
    if (!output || !dimensions_of(*output)) return std::nullopt;
    found_.product = writers_[view_.tensor].front();
    found_.output = *output;
    return found_;
  }

 private:
  /// Of the tensor that `view_` alone reads, and whole.
  const Node* sole_writer() const {
    const Tensor& tensor = graph_.tensor_of(view_);
    if (writers_[view_.tensor].size() != 1 || reads_[view_.tensor] != 1 ||
        !view_.covers(tensor.elements())) {
      return nullptr;
    }
    const Node& node = graph_.nodes[writers_[view_.tensor].front()];
    return node.output == whole_view(view_.tensor, tensor.shape) ? &node : nullptr;
  }

  /// Over that function of a tensor and a number, if it comes next. Returns the number.
  std::optional<double> step_back(Function function) {
    const Node* node = sole_writer();
    if (node == nullptr || function_of(*node) != function) return std::nullopt;
    const auto number = node->inputs.size() == 1 ? 0 : graph_.number_in(node->inputs[1]);
    const std::optional<View> before = compose(view_, node->inputs[0]);
    if (!number || !before) return std::nullopt;
    found_.nodes.push_back(writers_[view_.tensor].front());
    view_ = *before;
    return number;
  }

  /// False if a store cannot do one of them.
  bool step_back_over_clips() {
    while (true) {
      if (const std::optional<double> least = step_back(Function::maximum)) {
        if (*least != 0) return false;
        found_.relu = true;
      } else if (const std::optional<double> most = step_back(Function::minimum)) {
        if (!(*most >= 0)) return false;
        found_.ceiling = std::min(found_.ceiling, *most);
      } else {
        return true;
      }
    }
  }

  const Graph& graph_;
  std::vector<std::vector<size_t>> writers_;
  std::vector<size_t> reads_;
  Requantisation found_;
  View view_;  ///< What the nodes found so far read, in the order of their result.
};

/// Adds what the host must compute for that.
void take_in(Node& product, const Requantisation& found, GraphBuilder& builder) {
  const auto divide = [&](View& view) {
    const View whole = whole_view(view.tensor, builder.graph.tensor_of(view).shape);
    view.tensor = builder.apply(Function::divide, {whole, builder.number(found.scale)}).tensor;
  };
  builder.label = {.name = product.label.name};
  op::Finish& finish = *finish_of(product);
  if (const std::optional<size_t> scales = finish.input_of(op::Side::col_scales)) {
    divide(product.inputs[*scales]);
  } else {
    finish.scale = static_cast<float>(finish.scale / found.scale);
  }
  if (finish.third == op::Finish::Third::shift) divide(product.inputs[2]);
  finish.relu = found.relu;
  finish.ceiling = found.ceiling / found.scale;
  finish.zero = static_cast<int8_t>(found.zero);
  product.output = found.output;
}

}  // namespace

void requantise_in_stores(Workload& workload) {
  Graph& graph = workload.graph;
  std::vector<std::optional<Requantisation>> by_product(graph.nodes.size());
  std::vector<bool> is_taken_in(graph.nodes.size());
  RequantisationFinder finder(graph);
  for (size_t i = 0; i < graph.nodes.size(); ++i) {
    const std::optional<Requantisation> found = finder.ending_in(i);
    if (!found) continue;
    by_product[found->product] = found;
    for (const size_t node : found->nodes) is_taken_in[node] = true;
  }

  std::vector<Node> nodes = std::exchange(graph.nodes, {});
  GraphBuilder builder;
  builder.graph = std::move(graph);
  for (size_t i = 0; i < nodes.size(); ++i) {
    if (const std::optional<Requantisation>& found = by_product[i])
      take_in(nodes[i], *found, builder);
    if (!is_taken_in[i]) {
      builder.graph.nodes.push_back(std::move(nodes[i]));
    } else if (!nodes[i].label.type.empty()) {
      ++workload.fused[nodes[i].label.type];
    }
  }
  graph = std::move(builder.graph);
}

void widen_before_rounding(Graph& graph) {
  struct Readers {
    const std::string* name = nullptr;
    bool some_round = false;
    bool all_round = true;  ///< And they are parts of one of the file's nodes, unlike a stream's.
  };
  std::vector<Readers> readers(graph.tensors.size());
  const auto is_rounded = [&](TensorId id) {
    const Tensor& tensor = graph.tensors[id];
    return tensor.kind == Kind::real && tensor.origin != Origin::state && readers[id].some_round &&
           (readers[id].all_round || tensor.origin == Origin::input);
  };
  for (auto node = graph.nodes.rbegin(); node != graph.nodes.rend(); ++node) {
    Readers& after = readers[node->output.tensor];
    if (uses_matrix_unit(*node) && !has_narrow_operands(*node)) after.some_round = false;
    const bool rounds = function_of(*node) == Function::round &&
                        graph.tensor_of(node->inputs[0]).format == DType::fp32;
    const bool passes_on = is_rounded(node->output.tensor) && !uses_matrix_unit(*node) &&
                           !std::holds_alternative<op::Gather>(node->op);
    for (const View& input : node->inputs) {
      Readers& all = readers[input.tensor];
      if (all.name == nullptr) all.name = &node->label.name;
      all.some_round |= rounds || passes_on;
      all.all_round &= (rounds || passes_on) && *all.name == node->label.name;
    }
  }
  for (TensorId id = 0; id < graph.tensors.size(); ++id) {
    if (is_rounded(id) && !graph.tensors[id].format) graph.tensors[id].format = DType::fp32;
  }
}

}  // namespace systole::onnx_reader
