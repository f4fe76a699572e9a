#include <utility>

#include "sw/compiler/loops.h"
#include "sw/compiler/matrices.h"
#include "sw/compiler/operation.h"
#include "sw/compiler/passes/caches.h"
#include "sw/compiler/passes/packing.h"
#include "sw/compiler/passes/passes.h"
#include "sw/compiler/passes/ranges.h"
#include "sw/compiler/passes/uses.h"

namespace systole {
namespace {

Label label_for_copy(const Node& node, const char* suffix = "/copy") {
  return {.name = node.label.name + suffix, .step = node.label.step};
}

Holding in_whole_bytes(const Tensor& tensor) {
  if (tensor.format == DType::int4) return {DType::int8, tensor.scale};
  return {tensor.format == DType::mxfp4 ? DType::e4m3 : tensor.format, tensor.scale};
}

/// A dense tensor that every loop can reach.
Twin add_plain_twin(Graph& graph, const View& view) {
  const Holding holding = in_whole_bytes(graph.tensor_of(view));
  return add_twin(graph, plan_twin(graph, view, densely(view), holding));
}

/// The node writes a dense tensor, which is then copied to its output.
void add_with_plain_output(Graph& graph, Node node, std::vector<Node>& nodes) {
  const Twin twin = add_plain_twin(graph, node.output);
  Node back = copy_node(label_for_copy(node), twin.view, node.output);
  back.source = node.source;
  if (std::holds_alternative<op::Scatter>(node.op))
    nodes.push_back(copy_node(back.label, twin.from, twin.to));
  node.output = twin.view;
  nodes.push_back(std::move(node));
  nodes.push_back(std::move(back));
}

/// Copies one view after another, until a loop nest walks through them all.
void add_vector_node(Graph& graph, Node node, std::vector<Node>& nodes) {
  for (View& input : node.inputs) {
    if (loop_of(node, graph)) return nodes.push_back(std::move(node));
    if (graph.number_in(input)) continue;
    const Twin twin = add_plain_twin(graph, input);
    nodes.push_back(copy_node(label_for_copy(node), twin.from, twin.to));
    input = twin.view;
  }
  if (loop_of(node, graph)) return nodes.push_back(std::move(node));
  add_with_plain_output(graph, std::move(node), nodes);
}

/// Each of its last two dimensions either repeats or moves evenly.
bool has_plain_matrices(const View& view) {
  const std::vector<Axes> dimensions = dimensions_of(view).value();
  return dimensions.back().size() <= 1 && dimensions[view.rank() - 2].size() <= 1;
}

/// Of attention's inputs, keys and values may lie in a narrower type than its engine's.
bool is_widened_by_load(const Node& node, size_t input, const Tensor& tensor) {
  if (!is_attended(node, input) || !tensor.format) return false;
  const op::Attention& attention = *attention_of(node);
  return (input == 1 ? attention.has_key_scales : attention.has_value_scales) ||
         can_widen(*tensor.format, node.label.types.value().operands);
}

class Legaliser {
 public:
  Legaliser(Schedule& schedule, const Precision& precision, const std::vector<double>& ranges)
      : schedule_(schedule),
        graph_(schedule.graph),
        precision_(precision),
        ranges_(ranges),
        packer_(schedule) {}

  void run() {
    for (Node& node : std::exchange(graph_.nodes, {})) {
      if (finish_of(node) != nullptr) {
        add_product(std::move(node));
      } else if (attention_of(node) != nullptr) {
        add_attention(std::move(node));
      } else {
        pack_operands(node);
        add_vector_node(graph_, std::move(node), graph_.nodes);
      }
    }
    packer_.finish();
    for (Node& node : std::exchange(schedule_.preparation, {})) {
      if (std::holds_alternative<op::Gather>(node.op)) {
        schedule_.preparation.push_back(std::move(node));
      } else {
        add_vector_node(graph_, std::move(node), schedule_.preparation);
      }
    }
  }

 private:
  /// Of an engine's operand, where `top` is to stand for its range unless it has a scale already.
  Holding holding_in(DType format, const View& view, double top) const {
    const Tensor& tensor = graph_.tensor_of(view);
    if (!needs_scale(format)) return {format};
    if (tensor.format && needs_scale(*tensor.format)) return {format, tensor.scale};
    return {format, scale_for(ranges_.at(view.tensor), top)};
  }

  /// Likewise for one of a node's inputs. Where its sums need elements below the type's own top,
  /// and values may pass their range, they first saturate in the whole type and are then made
  /// smaller.
  Holding operand_holding(Node& node, size_t input, DType format, double top) {
    View& view = node.inputs[input];
    const Tensor& tensor = graph_.tensor_of(view);
    if (!precision_.may_pass_ranges() || format != DType::int16 || is_constant(tensor))
      return holding_in(format, view, top);
    const Holding whole = holding_in(format, view, top_of(format));
    const Holding smaller{format, scale_for(whole.scale * top_of(format), top)};
    const size_t written_out = std::holds_alternative<op::Convolution>(node.op) ? view.rank() : 2;
    if (tensor.format != format) copy_matrix(node, view, written_out, whole);
    copy_matrix(node, view, written_out, smaller);
    return smaller;
  }

  /// Of weights or a constant that the vector unit reads. Constants are few and may be of any
  /// size, so they stay wide.
  Holding vector_holding_of(const View& view) const {
    const Tensor& tensor = graph_.tensor_of(view);
    if (tensor.kind != Kind::real) {
      const bool has_bytes = tensor.kind == Kind::boolean || tensor.format == DType::int8;
      return {has_bytes ? DType::int8 : DType::int32};
    }
    if (tensor.origin == Origin::constant) return {DType::fp32};
    return {tensor.format.value_or(precision_.stream_dtype()), tensor.scale};
  }

  void pack_operands(Node& node) {
    const bool is_expression = std::holds_alternative<op::Expression>(node.op);
    for (View& input : node.inputs) {
      if (!is_constant(graph_.tensor_of(input)) || (is_expression && graph_.number_in(input)))
        continue;
      input = packer_.pack(input, is_expression ? as_in_memory(input) : densely(input),
                           vector_holding_of(input));
    }
  }

  void make_matrix(Node& node, size_t input, const Holding& holding) {
    View& view = node.inputs[input];
    const Role role = role_of(node, input);
    const auto is_usable = [&](const View& candidate) {
      return is_matrix(node, candidate, role, is_packed(holding.format.value()));
    };
    if (!is_constant(graph_.tensor_of(view))) {
      const Tensor& tensor = graph_.tensor_of(view);
      if (tensor.format == holding.format && tensor.scale == holding.scale && is_usable(view))
        return;
    } else if (const auto shared = packer_.find_packed(view, holding);
               shared && is_usable(*shared)) {
      view = *shared;
      return;
    }
    size_t written_out = std::holds_alternative<op::Convolution>(node.op) ? view.rank() : 2;
    if (role == Role::bias) written_out = 1;
    if (role == Role::row_scales) written_out = 0;
    if (role == Role::mask && has_plain_matrices(view)) written_out = 0;
    if (const std::optional<View> source = packer_.take_from_host(view)) {
      view = packer_.pack(*source, in_rows(*source, written_out), holding);
    } else {
      copy_matrix(node, view, written_out, holding);
    }
  }

  void copy_matrix(const Node& node, View& view, size_t written_out, const Holding& holding) {
    const Twin twin =
        add_twin(graph_, plan_twin(graph_, view, in_rows(view, written_out), holding));
    const bool narrows =
        needs_scale(holding.format.value()) && !needs_scale(format_of(graph_.tensor_of(view)));
    view = twin.view;
    add_vector_node(
        graph_,
        copy_node(label_for_copy(node, narrows ? "/quantise" : "/copy"), twin.from, twin.to),
        graph_.nodes);
  }

  void add_product(Node node) {
    const auto [operands, weights] = node.label.types.value();
    const op::Finish& finish = *finish_of(node);
    const Tops tops = tops_of(node);
    const Holding a = operand_holding(node, 0, operands, tops.a);
    const Holding b = operand_holding(node, 1, weights, tops.b);
    std::vector holdings{a, b};
    if (finish.third == op::Finish::Third::shift) {
      holdings.push_back({DType::fp32, graph_.tensor_of(node.output).scale});
    } else if (finish.third != op::Finish::Third::none) {
      holdings.push_back(
          {precision_.float_sums ? DType::fp32 : sum_type(operands), a.scale * b.scale});
    }
    for (const op::Side side : finish.sides) {
      const Tensor& tensor = graph_.tensor_of(node.inputs[holdings.size()]);
      if (side == op::Side::group_zeros) {
        holdings.push_back({weights});
      } else {
        holdings.push_back({goes_with_b(side) ? tensor.format.value_or(DType::fp32) : DType::fp32});
      }
    }
    add_with_matrices(std::move(node), holdings);
  }

  /// The vector unit reads the masks, in any format that has whole bytes.
  void add_attention(Node node) {
    std::vector<Holding> holdings;
    for (const View& input : node.inputs) {
      const Tensor& tensor = graph_.tensor_of(input);
      if (is_widened_by_load(node, holdings.size(), tensor)) {
        holdings.push_back({tensor.format, tensor.scale});
      } else if (role_of(node, holdings.size()) != Role::mask) {
        holdings.push_back(operand_holding(node, holdings.size(), node.label.types.value().operands,
                                           tops_of(node).b));
      } else if (is_constant(tensor)) {
        holdings.push_back(vector_holding_of(input));
      } else {
        holdings.push_back(in_whole_bytes(tensor));
      }
    }
    add_with_matrices(std::move(node), holdings);
  }

  void add_with_matrices(Node node, const std::vector<Holding>& holdings) {
    for (size_t i = 0; i < matrix_inputs(node); ++i) make_matrix(node, i, holdings.at(i));
    if (View& ends = node.inputs.back();
        ragged_of(node) != nullptr && is_constant(graph_.tensor_of(ends)))
      ends = packer_.pack(ends, densely(ends), {DType::int32});
    // Batch dimensions that the operands split in ways that do not nest are written out.
    for (size_t i = 0; i < matrix_inputs(node) && !has_common_groups(node); ++i) {
      View& view = node.inputs[i];
      if (role_of(node, i) != Role::bias) copy_matrix(node, view, view.rank(), holdings.at(i));
    }
    const DType output = format_of(graph_.tensor_of(node.output));
    if (is_matrix(node, node.output, Role::d, is_packed(output)) && has_common_groups(node))
      return graph_.nodes.push_back(std::move(node));
    add_with_plain_output(graph_, std::move(node), graph_.nodes);
  }

  Schedule& schedule_;
  Graph& graph_;
  const Precision& precision_;
  const std::vector<double>& ranges_;
  Packer packer_;
};

}  // namespace

void legalise(Schedule& schedule, const Precision& precision, const std::vector<double>& ranges) {
  Legaliser(schedule, precision, ranges).run();
}

}  // namespace systole
