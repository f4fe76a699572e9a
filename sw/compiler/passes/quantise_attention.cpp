#include <algorithm>
#include <cmath>
#include <utility>

#include "sw/compiler/passes/passes.h"
#include "sw/compiler/passes/quantiser.h"
#include "sw/compiler/passes/ranges.h"
#include "sw/compiler/passes/uses.h"

namespace systole {
namespace {

class AttentionQuantiser : Quantiser {
 public:
  AttentionQuantiser(Schedule& schedule, const Precision& precision, std::vector<double>& ranges)
      : Quantiser(schedule), precision_(precision), ranges_(ranges) {}
  using Quantiser::finish;

  void add_node(Node node) {
    if (has_dynamic_attention(node, graph, precision_)) add_factors(node);
    graph.nodes.push_back(std::move(node));
  }

 private:
  /// Sums run over the elements of a query and over the keys, so neither can have several scales.
  void add_factors(Node& node) {
    auto& attention = std::get<op::Attention>(node.op);
    serve(node.label, "/q");
    const View queries = take_scales(node.inputs[0], 1);
    serve(node.label, "/k");
    const View keys = attention.has_key_scales ? rescale(node, 1, attention.key_scales_input())
                                               : take_scales(node.inputs[1], 2);
    serve(node.label, "/v");
    const View values = attention.has_value_scales
                            ? rescale(node, 2, attention.value_scales_input())
                            : take_scales(node.inputs[2], 2);
    serve(node.label, "/factors");
    const View factors = apply(Function::multiply, {queries, keys});
    graph.tensors[factors.tensor].format = DType::fp32;
    node.inputs.push_back(factors);
    node.inputs.push_back(broadcast(values, factors.shape));
    attention.has_factors = true;
  }

  /// Divides each row of `x` by its largest size, and returns those. Heads that only repeat
  /// another are not divided again.
  View take_scales(View& x, size_t row_rank) {
    const std::vector<Axes> dimensions = dimensions_of(x).value();
    Sizes all;
    Sizes distinct;
    for (const Axes& axes : std::span(dimensions).first(x.rank() - 2)) {
      for (const Axis& axis : axes) {
        all.push_back(axis.size);
        distinct.push_back(axis.stride == 0 ? 1 : axis.size);
      }
    }
    const Sizes batch(x.shape.begin(), x.shape.end() - 2);
    const auto with_matrices_of = [](Sizes shape, const View& view) {
      shape.insert(shape.end(), view.shape.end() - 2, view.shape.end());
      return shape;
    };
    const auto repeated = [&](const View& view) {
      return reshape(broadcast(view, with_matrices_of(all, view)), with_matrices_of(batch, view));
    };
    const View once = without_repeats(reshape(x, with_matrices_of(all, x)));
    const auto [elements, scales] =
        by_rows(broadcast(once, with_matrices_of(distinct, x)), row_rank);
    ranges_.resize(graph.tensors.size());
    ranges_[elements.tensor] = 1;
    x = repeated(elements);
    return repeated(scales);
  }

  /// A cache keeps its elements. Its scales become shares of each head's largest, which is
  /// returned, and the LOADs then fill the operands' range.
  View rescale(Node& node, size_t input, size_t scales_input) {
    View largest = take_scales(node.inputs[scales_input], 2);
    const DType format = graph.tensor_of(node.inputs[input]).format.value();
    const double unit = info(format).largest / tops_of(node).b;
    const bool keeps_bits = info(node.label.types.value().operands).is_float;
    Tensor& shares = graph.tensors[node.inputs[scales_input].tensor];
    shares.format = DType::fp32;
    shares.scale = static_cast<float>(keeps_bits ? std::exp2(std::ceil(std::log2(unit))) : unit);
    return largest;
  }

  const Precision& precision_;
  std::vector<double>& ranges_;
};

}  // namespace

bool has_dynamic_attention(const Node& node, const Graph& graph, const Precision& precision) {
  if (attention_of(node) == nullptr || precision.scales != Scales::dynamic) return false;
  const DType operands = node.label.types.value().operands;
  return needs_scale(operands) && graph.tensor_of(node.inputs[0]).format != operands;
}

void quantise_attention(Schedule& schedule, const Precision& precision,
                        std::vector<double>& ranges) {
  std::vector<Node> nodes = std::exchange(schedule.graph.nodes, {});
  AttentionQuantiser quantiser(schedule, precision, ranges);
  for (Node& node : nodes) quantiser.add_node(std::move(node));
  quantiser.finish();
}

}  // namespace systole
