#include "sw/compiler/passes/written_attention.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "sw/compiler/passes/masks.h"

namespace systole {
namespace {

constexpr size_t kMostScoreSteps = 16;
/// Stands in for a number such as −1e9 that replaces a score, since a mask can only add.
constexpr double kFill = -1e30;

bool has_same_order(const View& one, const View& other) {
  return one.tensor == other.tensor && one.offset == other.offset && one.axes == other.axes;
}

/// It only multiplies, and by a number above 0.
bool is_plain_product(const Node& node) {
  const auto* product = std::get_if<op::Product>(&node.op);
  return product != nullptr && !node.label.stands_alone && node.inputs.size() == 2 &&
         !node.label.types && product->finish.scale > 0 && !product->finish.relu &&
         std::isinf(product->finish.ceiling);
}

/// The same elements, with other dimensions before the last two.
View in_batch(View view, Sizes batch, const Sizes& matrix) {
  batch.insert(batch.end(), matrix.end() - 2, matrix.end());
  view.shape = std::move(batch);
  return view;
}

/// Matches backwards from the product with the values.
class AttentionMatcher {
 public:
  AttentionMatcher(const Graph& graph, const std::vector<Uses>& uses, const Node& last)
      : graph_(graph), uses_(uses), last_(last), shares_(last.inputs[0]) {}

  std::optional<WrittenAttention> match() {
    const Node* rows = softmax_behind(shares_);
    if (rows == nullptr || !trace(rows->inputs[0], 0)) return std::nullopt;
    double scale = finish_of(*first_)->scale;
    const View queries = unscaled(first_->inputs[0], scale);
    const View keys = unscaled(first_->inputs[1], scale);

    // Repeated keys show as an axis of stride 0 within a dimension.
    Sizes by_axes;
    const std::vector<Axes> dimensions = dimensions_of(keys).value();
    for (const Axes& dimension : std::span(dimensions).first(keys.rank() - 2)) {
      for (const Axis& axis : dimension) by_axes.push_back(axis.size);
    }
    for (const Sizes& batch : {by_axes, Sizes(shares_.shape.begin(), shares_.shape.end() - 2)}) {
      const auto regrouped = [&](const View& view) { return in_batch(view, batch, view.shape); };
      WrittenAttention found{.first_product = static_cast<size_t>(first_ - graph_.nodes.data()),
                             .queries = regrouped(queries),
                             .keys = regrouped(keys),
                             .values = regrouped(last_.inputs[1]),
                             .output = regrouped(last_.output),
                             .scale = scale,
                             .mask = {graph_, uses_, regrouped(shares_).shape}};
      if (dimensions_of(found.queries) && dimensions_of(found.keys) &&
          dimensions_of(found.values) && dimensions_of(found.output) && follow_steps(batch, found))
        return found;
    }
    return std::nullopt;
  }

 private:
  using enum Function;

  /// A node that has the scores as its input `side`.
  struct ScoreStep {
    const Node* node;
    size_t side;
  };

  /// The node that gives just this view, which has no readers but so many.
  const Node* maker(const View& view, size_t readers = 1) const {
    const Node* node = whole_writer(graph_, uses_, view.tensor);
    const Uses& use = uses_[view.tensor];
    const bool matches = node != nullptr && has_same_order(node->output, view) &&
                         use.is_private() && use.readers.size() == readers &&
                         !node->label.stands_alone && !graph_.tensor_of(view).format;
    return matches ? node : nullptr;
  }

  /// PyTorch puts 0 where the shares are NaN, as they are in ONNX for a query that sees no key.
  bool is_guard(const Node& node) const {
    if (function_of(node) != select || graph_.number_in(node.inputs[1]) != 0) return false;
    const Node* is_nan = maker(node.inputs[0]);
    if (is_nan == nullptr || function_of(*is_nan) != equal ||
        graph_.number_in(is_nan->inputs[1]) != 0)
      return false;
    const Node* is_number = maker(is_nan->inputs[0]);
    return is_number != nullptr && function_of(*is_number) == equal &&
           std::ranges::all_of(is_number->inputs, [&](const View& input) {
             return has_same_order(input, node.inputs[2]);
           });
  }

  const Node* softmax_behind(const View& shares) const {
    const Node* node = maker(shares);
    if (node != nullptr && is_guard(*node)) node = maker(node->inputs[2], 3);
    const bool matches =
        node != nullptr && function_of(*node) == softmax &&
        row_length(*node) == shares.shape.back() && graph_.number_in(node->inputs[1]) == 1 &&
        graph_.number_in(node->inputs[2]) == 0 && graph_.number_in(node->inputs[3]) == HUGE_VAL;
    return matches ? node : nullptr;
  }

  /// Finds the product behind the scores, and the steps from it on.
  bool trace(const View& scores, size_t depth) {
    const Node* node = maker(scores);
    if (node == nullptr || graph_.tensor_of(scores).kind != Kind::real) return false;
    if (is_plain_product(*node)) {
      first_ = node;
      return std::ranges::equal(std::span(node->output.shape).last(2),
                                std::span(shares_.shape).last(2));
    }
    const std::optional<Function> function = function_of(*node);
    if (!function || works_on_rows(*function) || depth == kMostScoreSteps) return false;
    for (size_t side = function == select ? 1 : 0; side < node->inputs.size(); ++side) {
      if (!trace(node->inputs[side], depth + 1)) continue;
      steps_.push_back({node, side});
      return true;
    }
    return false;
  }

  /// The number above 0 by which a node multiplies its input `side`, if it does.
  std::optional<double> factor_of(const Node& node, size_t side) const {
    const bool divides = function_of(node) == divide && side == 0;
    if (!divides && function_of(node) != multiply) return std::nullopt;
    const double number = graph_.number_in(node.inputs[1 - side]).value_or(0);
    if (number <= 0 || !std::isnormal(number)) return std::nullopt;
    return divides ? 1 / number : number;
  }

  /// What queries or keys were before they were multiplied by numbers, which go into `scale`.
  View unscaled(const View& view, double& scale) const {
    const Node* node = whole_writer(graph_, uses_, view.tensor);
    if (node == nullptr || !function_of(*node) || node->label.stands_alone) return view;
    for (size_t side = 0; side < node->inputs.size(); ++side) {
      const std::optional<double> factor = factor_of(*node, side);
      const auto inputs = factor ? inputs_behind(view, *node) : std::nullopt;
      if (!inputs || graph_.tensor_of((*inputs)[side]).kind != Kind::real) continue;
      scale *= *factor;
      return unscaled((*inputs)[side], scale);
    }
    return view;
  }

  /// The mask is what the steps would make of scores of 0. False if they do more than attention
  /// can.
  bool follow_steps(const Sizes& batch, WrittenAttention& found) const {
    MaskFormula& formula = found.mask;
    size_t mask = formula.number(0);
    size_t masks = 0;
    double highest_fill = -HUGE_VAL;
    for (const auto& [node, side] : steps_) {
      std::vector<View> inputs = node->inputs;
      for (View& input : inputs) input = in_batch(input, batch, shares_.shape);
      if (!std::ranges::all_of(inputs, [](const View& x) { return dimensions_of(x).has_value(); }))
        return false;
      const Function function = function_of(*node).value();
      if (const std::optional<double> factor = factor_of(*node, side)) {
        for (double* scaled : {&found.scale, &found.cap, &highest_fill}) *scaled *= *factor;
        if (masks > 0) mask = formula.apply(multiply, {mask, formula.number(*factor)});
      } else if (function == tanh && found.cap == 0 && masks == 0) {
        found.cap = 1;
      } else if (const auto next = masked(formula, mask, function, inputs, side, highest_fill)) {
        mask = *next;
        ++masks;
      } else {
        return false;
      }
    }
    // Beside another mask, a small fill would compete with what that one makes of the scores.
    return highest_fill <= (masks == 1 ? kHides : kAbsorbs);
  }

  /// The mask after a step that adds to the scores, or replaces some by a number.
  std::optional<size_t> masked(MaskFormula& formula, size_t mask, Function function,
                               const std::vector<View>& inputs, size_t side,
                               double& highest_fill) const {
    if (function == add || (function == subtract && side == 0))
      return formula.apply(function, {mask, formula.term_of(inputs[1 - side])});
    if (function != select && function != maximum) return std::nullopt;
    const double number =
        graph_.number_in(inputs[(function == select ? 3 : 1) - side]).value_or(NAN);
    if (std::isnan(number) || (function == maximum && number > kAbsorbs)) return std::nullopt;
    highest_fill = std::max(highest_fill, number);
    const size_t fill = formula.number(number > kAbsorbs ? kFill : number);
    if (function == maximum) return formula.apply(maximum, {mask, fill});
    return formula.apply(
        select, {formula.term_of(inputs[0]), side == 1 ? mask : fill, side == 1 ? fill : mask});
  }

  const Graph& graph_;
  const std::vector<Uses>& uses_;
  const Node& last_;
  const View& shares_;
  const Node* first_ = nullptr;
  std::vector<ScoreStep> steps_;
};

}  // namespace

std::optional<WrittenAttention> attention_ending_at(size_t last, const Graph& graph,
                                                    const std::vector<Uses>& uses) {
  const Node& node = graph.nodes[last];
  if (!is_plain_product(node) || finish_of(node)->scale != 1) return std::nullopt;
  return AttentionMatcher(graph, uses, node).match();
}

}  // namespace systole
