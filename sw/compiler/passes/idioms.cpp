#include <algorithm>
#include <cmath>
#include <numbers>

#include "sw/compiler/passes/passes.h"
#include "sw/compiler/passes/uses.h"

namespace systole {
namespace {

constexpr size_t kMostFactors = 4;

bool is_same(const View& one, const View& other) {
  return one.tensor == other.tensor && one.offset == other.offset && one.axes == other.axes;
}

/// Files state these numbers to the precision of their own type, which may be FP16.
bool is_about(double value, double wanted) {
  return std::abs(value - wanted) <= 1e-3 * std::abs(wanted);
}

/// Each idiom is matched backwards from its last node, which it then replaces.
class IdiomFinder {
 public:
  explicit IdiomFinder(Graph& graph) : graph_(graph), uses_(find_uses(graph)) {}

  void look_at(Node& node) {
    const std::optional<Function> function = function_of(node);
    if (node.label.stands_alone || graph_.tensor_of(node.output).kind != Kind::real) return;
    if (function == divide && (is_softmax(node) || is_norm(node))) return;
    if (function == multiply && (is_norm(node) || is_gated_activation(node))) return;
    if (function == multiply || function == add) join_norm(node, function == multiply ? 1 : 2);
  }

 private:
  using enum Function;

  /// A number times some tensors.
  struct Term {
    double coefficient = 1;
    std::vector<View> factors;

    bool is(double wanted, const View& x, size_t times) const {
      return is_about(coefficient, wanted) && factors.size() == times &&
             std::ranges::all_of(factors, [&](const View& factor) { return is_same(factor, x); });
    }
  };

  /// The node of one function whose output is just `view`.
  const Node* maker(const View& view, std::optional<Function> function = {}) const {
    if (view.tensor >= uses_.size() || uses_[view.tensor].writers.size() != 1) return nullptr;
    const size_t index = uses_[view.tensor].writers.front();
    const Node& node = graph_.nodes[index];
    const bool matches = function_of(node) && (!function || function_of(node) == function) &&
                         is_same(node.output, view) && may_run_later(graph_.nodes, index, uses_);
    return matches ? &node : nullptr;
  }

  /// What `view` repeats along each row, if it does.
  static std::optional<View> for_each_row(View view) {
    if (view.axes.empty() || view.axes.back().stride != 0) return std::nullopt;
    view.shape = {view.elements() / view.axes.back().size};
    view.axes.pop_back();
    return view;
  }

  /// If `view` repeats a reduction of `x`'s rows along them: that node.
  const Node* reduction_of(const View& x, const View& view, Function function) const {
    const std::optional<View> each = for_each_row(view);
    const Node* node = each ? maker(*each, function) : nullptr;
    return node != nullptr && node->inputs[0] == x ? node : nullptr;
  }

  /// If `view` is made as `x + number`: both.
  std::optional<std::pair<View, double>> plus_number(const View& view) const {
    const Node* node = maker(view, add);
    for (size_t i = 0; node != nullptr && i < 2; ++i) {
      if (const auto number = graph_.number_in(node->inputs[i]))
        return std::pair(node->inputs[1 - i], *number);
    }
    return std::nullopt;
  }

  /// Looks into the nodes behind `view` that nothing else reads.
  void multiply_by(Term& term, const View& view, size_t depth) const {
    if (const std::optional<double> number = graph_.number_in(view)) {
      term.coefficient *= *number;
      return;
    }
    const Node* node = depth < kMostFactors ? maker(view) : nullptr;
    if (node == nullptr || uses_[view.tensor].readers.size() != 1 ||
        !expand(term, *node, depth + 1))
      term.factors.push_back(view);
  }

  bool expand(Term& term, const Node& node, size_t depth) const {
    const std::optional<double> number = graph_.number_in(node.inputs.back());
    if (function_of(node) == multiply) {
      for (const View& input : node.inputs) multiply_by(term, input, depth);
    } else if (function_of(node) == divide && number) {
      term.coefficient /= *number;
      multiply_by(term, node.inputs[0], depth);
    } else if (function_of(node) == power && number && (*number == 2 || *number == 3)) {
      term.factors.insert(term.factors.end(), static_cast<size_t>(*number), node.inputs[0]);
    } else {
      return false;
    }
    return true;
  }

  Term term_of(const View& view) const {
    Term term;
    multiply_by(term, view, 0);
    return term;
  }

  /// Which function x times `gate` times `coefficient` is.
  std::optional<Function> activation_of(const View& x, const View& gate, double coefficient) const {
    if (const Node* node = maker(gate, sigmoid))
      return coefficient == 1 && is_same(node->inputs[0], x) ? std::optional(silu) : std::nullopt;
    const auto shifted = plus_number(gate);
    if (coefficient != 0.5 || !shifted || shifted->second != 1) return std::nullopt;
    if (const Node* node = maker(shifted->first, erf);
        node != nullptr && term_of(node->inputs[0]).is(1 / std::numbers::sqrt2, x, 1)) {
      return gelu;
    }
    const Node* node = maker(shifted->first, tanh);
    const Term inner = node != nullptr ? term_of(node->inputs[0]) : Term();
    const Node* cubic = inner.factors.size() == 1 ? maker(inner.factors[0], add) : nullptr;
    if (cubic == nullptr || !is_about(inner.coefficient, std::sqrt(2 / std::numbers::pi)))
      return std::nullopt;
    const size_t linear = is_same(cubic->inputs[0], x) ? 0 : 1;
    const bool matches =
        is_same(cubic->inputs[linear], x) && term_of(cubic->inputs[1 - linear]).is(0.044715, x, 3);
    return matches ? std::optional(gelu_tanh) : std::nullopt;
  }

  bool is_gated_activation(Node& node) {
    Term term;
    expand(term, node, 0);
    for (size_t i = 0; term.factors.size() == 2 && i < 2; ++i) {
      const View& x = term.factors[i];
      const auto function = activation_of(x, term.factors[1 - i], term.coefficient);
      if (!function || x.shape != node.output.shape) continue;
      replace(node, *function, 0, {x});
      return true;
    }
    return false;
  }

  /// `x` itself, or what it was before a reduction of each row was taken from it.
  View before_subtracting(const View& x, Function function, const Node& like) const {
    const Node* difference = maker(x, subtract);
    if (difference == nullptr || difference->output.shape != x.shape) return x;
    const Node* taken = reduction_of(difference->inputs[0], difference->inputs[1], function);
    return taken != nullptr && row_length(*taken) == row_length(like) ? difference->inputs[0] : x;
  }

  bool is_softmax(Node& node) {
    const Node* powers = maker(node.inputs[0], exp);
    const Node* total = reduction_of(node.inputs[0], node.inputs[1], sum);
    if (powers == nullptr || total == nullptr || powers->output.shape != node.output.shape)
      return false;
    replace(node, softmax, std::get<op::Expression>(total->op).row_rank,
            {before_subtracting(powers->inputs[0], largest, *total)},
            {1, 0, std::numeric_limits<double>::infinity()});
    return true;
  }

  /// The v of √v, or with `inverted` of 1 / √v.
  std::optional<View> under_root(const View& view, bool inverted) const {
    if (const Node* node = maker(view, sqrt); node != nullptr && !inverted) return node->inputs[0];
    if (const Node* node = maker(view, power);
        node != nullptr && graph_.number_in(node->inputs[1]) == (inverted ? -0.5 : 0.5)) {
      return node->inputs[0];
    }
    const Node* node = inverted ? maker(view, divide) : nullptr;
    if (node == nullptr || graph_.number_in(node->inputs[0]) != 1) return std::nullopt;
    return under_root(node->inputs[1], false);
  }

  bool is_norm(Node& node) {
    const bool multiplies = function_of(node) == multiply;
    for (size_t i = 0; i < (multiplies ? 2 : 1); ++i) {
      const View x = node.inputs[i];
      const std::optional<View> each = for_each_row(node.inputs[1 - i]);
      const std::optional<View> root = each ? under_root(*each, multiplies) : std::nullopt;
      const auto shifted = root ? plus_number(*root) : std::nullopt;
      const Node* average = shifted ? maker(shifted->first, mean) : nullptr;
      if (average == nullptr || average->inputs[0].shape != x.shape ||
          !term_of(average->inputs[0]).is(1, x, 2) ||
          term_of(average->inputs[0]).coefficient != 1) {
        continue;
      }
      const View uncentred = before_subtracting(x, mean, *average);
      replace(node, uncentred == x ? rms_norm : layer_norm,
              std::get<op::Expression>(average->op).row_rank, {uncentred}, {1, 0, shifted->second});
      return true;
    }
    return false;
  }

  /// A norm that has none yet takes the scale (its argument 1) or the shift (2) that follows it.
  void join_norm(Node& node, size_t argument) {
    for (size_t i = 0; i < 2; ++i) {
      const Node* norm = maker(node.inputs[i]);
      if (norm == nullptr || info(*function_of(*norm)).op != VectorOp::norm) continue;
      const Uses& use = uses_[norm->output.tensor];
      if (!use.is_private() || use.readers.size() != 1 || norm->label.stands_alone ||
          norm->output.shape != node.output.shape || graph_.number_in(norm->inputs[2]) != 0 ||
          (argument == 1 && graph_.number_in(norm->inputs[1]) != 1)) {
        continue;
      }
      std::vector<View> inputs = norm->inputs;
      inputs[argument] = node.inputs[1 - i];
      node = {norm->label, norm->op, std::move(inputs), node.output, node.source};
      return;
    }
  }

  void replace(Node& node, Function function, size_t row_rank, std::vector<View> inputs,
               std::initializer_list<double> numbers = {}) {
    const Sizes& shape = node.output.shape;
    for (const double number : numbers) {
      const TensorId tensor = graph_.add({.origin = Origin::constant, .values = Filled{number}});
      inputs.push_back({tensor, 0, merged({{elements_in(shape), 0}}), shape});
    }
    node.op = op::Expression{{{function, {0, 1, 2, 3}}}, row_rank};
    node.inputs = std::move(inputs);
  }

  Graph& graph_;
  std::vector<Uses> uses_;
};

}  // namespace

void recognise_idioms(Schedule& schedule) {
  IdiomFinder finder(schedule.graph);
  for (Node& node : schedule.graph.nodes) finder.look_at(node);
}

}  // namespace systole
