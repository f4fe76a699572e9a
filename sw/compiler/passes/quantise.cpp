#include <fmt/core.h>

#include <cmath>
#include <map>
#include <utility>

#include "sw/compiler/passes/passes.h"
#include "sw/compiler/passes/prune.h"
#include "sw/compiler/passes/quantiser.h"
#include "sw/compiler/passes/ranges.h"
#include "sw/compiler/passes/uses.h"

namespace systole {
namespace {

bool is_convolution(const Node& node) { return std::holds_alternative<op::Convolution>(node.op); }

class ProductQuantiser : Quantiser {
 public:
  ProductQuantiser(Schedule& schedule, const Precision& precision, std::vector<double>& ranges)
      : Quantiser(schedule), precision_(precision), ranges_(ranges) {}
  using Quantiser::finish;

  void add_node(Node node) {
    std::optional<Node> after;
    if (finish_of(node) != nullptr) {
      const bool scales_rows = needs_scales(node, 0);
      const bool scales_cols = needs_scales(node, 1);
      if (scales_rows || scales_cols) after = add_third_after_scales(node);
      if (scales_rows) scale_a(node);
      if (scales_cols || group_of(node) != 0) scale_b(node, scales_cols);
    }
    made_.erase(node.output.tensor);
    graph.nodes.push_back(std::move(node));
    if (after) graph.nodes.push_back(std::move(*after));
  }

 private:
  /// B as [..., N, K], with any scales [..., N, 1] and [..., N, groups].
  struct Operand {
    View elements;
    std::optional<View> scales, group_scales;
  };

  /// For its rows if it is A, and for its columns if it is B.
  bool needs_scales(const Node& node, size_t input) const {
    const auto [operands, weights] = node.label.types.value();
    const Tensor& tensor = graph.tensor_of(node.inputs[input]);
    return needs_scale(input == 0 ? operands : weights) && !precision_.is_bare &&
           tensor.format != (input == 0 ? operands : weights) &&
           (is_constant(tensor) || precision_.scales == Scales::dynamic);
  }

  /// 0 if a whole column has one scale.
  uint64_t group_of(const Node& node) const {
    const auto [operands, weights] = node.label.types.value();
    const Tensor& b = graph.tensor_of(node.inputs[1]);
    if (!needs_scale(weights) || is_packed(operands) || b.origin != Origin::weights ||
        b.format == weights)
      return 0;
    if (weights == DType::mxfp4) return kPackedGroup;
    if (!is_packed(weights) && weights != precision_.weights_dtype.value_or(precision_.dtype))
      return 0;
    const uint64_t usual = is_packed(weights) && !precision_.is_bare ? kPackedGroup : 0;
    const uint64_t group = precision_.group != 0 ? precision_.group : usual;
    return group < sum_length(node) || precision_.is_bare ? group : 0;
  }

  /// The sums are no longer in the output's units, so a bias becomes a shift. An addend gets a node
  /// of its own, which is returned.
  std::optional<Node> add_third_after_scales(Node& node) {
    op::Finish& finish = *finish_of(node);
    serve(node.label);
    if (finish.third == op::Finish::Third::bias) {
      finish.third = op::Finish::Third::shift;
      View& bias = node.inputs[2];
      if (finish.scale != 1) {
        bias = broadcast(on_host(Function::multiply, {without_repeats(bias), number(finish.scale)}),
                         bias.shape);
      }
    }
    if (finish.third != op::Finish::Third::addend) return std::nullopt;
    const Sizes shape = node.output.shape;
    const auto all = [&](double value) { return broadcast(number(value), shape); };
    const View sums = add({.name = node.label.name, .shape = shape, .format = DType::fp32});
    Node sum{{.name = node.label.name + "/add", .step = node.label.step},
             op::Expression{{{Function::multiply, {1, 2}},
                             {Function::add, {0, kFirstResult}},
                             {Function::maximum, {kFirstResult + 1, 3}},
                             {Function::minimum, {kFirstResult + 2, 4}}}},
             {sums, node.inputs[2], all(finish.scale), all(finish.relu ? 0 : -HUGE_VAL),
              all(finish.ceiling)},
             std::exchange(node.output, sums),
             std::exchange(node.source, std::nullopt)};
    node.inputs.erase(node.inputs.begin() + 2);
    finish = {.scale = finish.scale, .sides = finish.sides, .group = finish.group};
    return sum;
  }

  /// Readers that ask alike share what is made, until its source is written again.
  Operand once(const View& source, const std::string& how, const auto& make) {
    std::map<std::string, Operand>& made = made_[source.tensor];
    const std::string key = describe(source) + how;
    const auto found = made.find(key);
    return found != made.end() ? found->second : made.emplace(key, make()).first->second;
  }

  /// Its values reach 1, which `top` is to stand for.
  void hold(const View& elements, DType format, double top) {
    Tensor& tensor = graph.tensors[elements.tensor];
    if (is_constant(tensor)) {
      tensor.format = format;
      tensor.scale = static_cast<float>(1 / top);
    } else {
      ranges_.resize(graph.tensors.size());
      ranges_[elements.tensor] = 1;
    }
  }

  /// A convolution's windows mix the pixels of an image, so each image is a row.
  void scale_a(Node& node) {
    const DType format = node.label.types.value().operands;
    const double top = tops_of(node, group_of(node) != 0).a;
    const size_t row_rank = is_convolution(node) ? 3 : 1;
    const View x = without_repeats(node.inputs[0], row_rank);
    serve(node.label);
    const Operand a = once(x, fmt::format("a {} {} {}", row_rank, info(format).name, top), [&] {
      const auto [elements, scales] = by_rows(x, row_rank);
      hold(elements, format, top);
      return Operand{elements, scales};
    });
    node.inputs[0] = broadcast(a.elements, node.inputs[0].shape);
    add_side(node, op::Side::row_scales, broadcast(a.scales.value(), node.output.shape));
  }

  void scale_b(Node& node, bool scales_cols) {
    const DType format = node.label.types.value().weights;
    uint64_t group = group_of(node);
    if (node.label.is_sparse) group = kept_in_group(group, node);
    double top = scales_cols ? tops_of(node, group != 0).b : 1;
    // A column's scale is then a power of two, and what it leaves reaches almost 2.
    if (format == DType::mxfp4 && scales_cols) top = std::exp2(std::logb(top / 1.5));

    const View b = without_repeats(node.inputs[1], is_convolution(node) ? 4 : 2);
    const uint64_t cols = b.shape.back();
    const View rows = with_last_two_swapped(
        is_convolution(node) ? reshape(b, {1, 1, b.elements() / cols, cols}) : b);
    serve(node.label, is_constant(graph.tensor_of(b)) ? "" : "/b");
    const Operand made = once(rows, fmt::format("b {} {} {}", info(format).name, top, group),
                              [&] { return quantised_b(rows, format, scales_cols, group, top); });

    Sizes shape = node.inputs[1].shape;
    node.inputs[1] = broadcast(reshape(with_last_two_swapped(made.elements), b.shape), shape);
    if (made.scales) {
      Sizes outputs = node.output.shape;
      if (ragged_of(node) != nullptr) outputs.insert(outputs.begin(), shape.front());
      add_side(node, op::Side::col_scales, broadcast(with_last_two_swapped(*made.scales), outputs));
    }
    if (!made.group_scales) return;
    const View scales = with_last_two_swapped(*made.group_scales);
    if (is_convolution(node)) shape = scales.shape;
    shape[shape.size() - 2] = made.group_scales->shape.back();
    add_side(node, op::Side::group_scales, broadcast(scales, shape));
    finish_of(node)->group = group;
  }

  /// A group's scale is a share of its column's, so that 16 bits hold it whatever the weights'
  /// size.
  Operand quantised_b(const View& rows, DType format, bool scales_cols, uint64_t group,
                      double top) {
    Operand b{rows};
    if (scales_cols) {
      const auto [elements, scales] = by_rows(rows, 1, /*in_binades=*/format == DType::mxfp4);
      b = {elements, scales};
    }
    if (group != 0) {
      const auto [elements, scales] = by_groups(b.elements, group, format, 1 / top);
      b = {elements, b.scales, scales};
    }
    hold(b.elements, format, top);
    return b;
  }

  const Precision& precision_;
  std::vector<double>& ranges_;
  std::map<TensorId, std::map<std::string, Operand>> made_;
};

}  // namespace

void quantise(Schedule& schedule, const Precision& precision, std::vector<double>& ranges) {
  std::vector<Node> nodes = std::exchange(schedule.graph.nodes, {});
  ProductQuantiser quantiser(schedule, precision, ranges);
  for (Node& node : nodes) quantiser.add_node(std::move(node));
  quantiser.finish();
}

}  // namespace systole
