#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <utility>

#include "sw/compiler/loops.h"
#include "sw/compiler/matrices.h"
#include "sw/compiler/passes/formats.h"
#include "sw/compiler/passes/passes.h"
#include "sw/compiler/passes/uses.h"

namespace systole {
namespace {

/// How a tensor's elements are held.
struct Holding {
  std::optional<DType> format;
  float scale = 1;
};

/// The axes of a view, and the order in which a copy of it is to have them. Those that are left
/// out only repeat.
struct Arrangement {
  Axes axes;
  std::vector<size_t> order;
  size_t row_axes = 0;  ///< The last so many make a row, which ends on a whole byte.
};

/// Dimensions stay in their order, and the last `written_out` lose their repeats.
Arrangement by_dimension(const View& view, size_t written_out, bool has_rows) {
  Arrangement arrangement;
  const std::vector<Axes> dimensions = dimensions_of(view).value();
  for (size_t i = 0; i < dimensions.size(); ++i) {
    for (const Axis& axis : dimensions[i]) {
      if (axis.stride != 0 || i + written_out >= dimensions.size()) {
        arrangement.order.push_back(arrangement.axes.size());
        if (has_rows && i + 1 == dimensions.size()) ++arrangement.row_axes;
      }
      arrangement.axes.push_back(axis);
    }
  }
  if (!has_rows) arrangement.row_axes = arrangement.order.size();
  return arrangement;
}

Arrangement densely(const View& view) { return by_dimension(view, view.rank(), false); }

Arrangement as_in_memory(const View& view) {
  Arrangement arrangement = by_dimension(view, 0, false);
  std::ranges::stable_sort(arrangement.order, std::greater(),
                           [&](size_t axis) { return arrangement.axes[axis].stride; });
  return arrangement;
}

class Legaliser {
 public:
  Legaliser(Schedule& schedule, const Precision& precision, const std::vector<double>& ranges)
      : schedule_(schedule),
        graph_(schedule.graph),
        precision_(precision),
        ranges_(ranges),
        views_(graph_.tensors.size()) {
    const std::vector<std::vector<View*>> views = find_views(schedule);
    std::ranges::transform(views, views_.begin(), &std::vector<View*>::size);
    for (const Node& node : schedule.preparation) {
      if (!is_constant(graph_.tensor_of(node.output))) staging_.emplace(node.output.tensor, node);
    }
  }

  void run() {
    std::vector<Node> preparation = std::exchange(schedule_.preparation, {});
    for (Node& node : std::exchange(graph_.nodes, {})) {
      if (finish_of(node) != nullptr) {
        add_product(std::move(node));
      } else {
        pack_operands(node);
        add_vector_node(std::move(node), graph_.nodes);
      }
    }
    std::erase_if(preparation, [&](const Node& node) { return views_[node.output.tensor] == 0; });
    for (Node& node : std::exchange(schedule_.preparation, {}))
      preparation.push_back(std::move(node));
    // The host's tensors may have come with a format for their copies.
    for (const Node& node : preparation) {
      for (const View& input : node.inputs) graph_.tensors[input.tensor].format.reset();
    }
    schedule_.preparation = std::move(preparation);
    pack_as_it_is_made();
    for (Node& node : std::exchange(schedule_.preparation, {})) {
      if (std::holds_alternative<op::Gather>(node.op)) {
        schedule_.preparation.push_back(std::move(node));
      } else {
        add_vector_node(std::move(node), schedule_.preparation);
      }
    }
  }

 private:
  /// Where only a packing reads what the host computes, it computes the packed tensor at once.
  void pack_as_it_is_made() {
    std::vector<Node>& nodes = schedule_.preparation;
    const std::vector<Uses> uses = find_uses(graph_, nodes);
    const std::vector<std::vector<View*>> views = find_views(schedule_);
    std::vector<bool> is_kept(nodes.size(), true);
    for (size_t i = 0; i < nodes.size(); ++i) {
      const View& from = nodes[i].inputs[0];
      const Uses& use = uses[from.tensor];
      if (!graph_.tensor_of(nodes[i].output).format || use.writers.empty() ||
          use.readers.size() > 1 || !from.covers(graph_.tensor_of(from).elements()) ||
          graph_.tensor_of(nodes[i].output).format == DType::int4) {
        continue;
      }
      const std::optional<View> place = compose(inverse(from), nodes[i].output);
      is_kept[i] = !place || !move_views(views[from.tensor], *place);
    }
    keep_nodes(nodes, is_kept);
  }

  /// A new tensor for the elements of `view`.
  struct Twin {
    View view;  ///< Stands for the old one.
    Node copy;  ///< From the old one.
  };

  Twin make_twin(const View& view, const Arrangement& arrangement, const Holding& holding,
                 Origin origin) {
    const auto& [axes, order, row_axes] = arrangement;
    Axes moved = axes;
    for (Axis& axis : moved) axis.stride = 0;
    uint64_t elements = 1;
    for (size_t i = 0; i <= order.size(); ++i) {
      if (i == row_axes && holding.format == DType::int4) elements = round_up(elements, 2);
      if (i == order.size()) break;
      Axis& axis = moved[order[order.size() - 1 - i]];
      axis.stride = elements;
      elements *= axis.size;
    }
    const Tensor& old = graph_.tensor_of(view);
    const TensorId tensor =
        graph_.add({old.name, {elements}, old.kind, origin, {}, holding.format, holding.scale});
    View from{view.tensor, view.offset};
    View to{tensor};
    for (const size_t axis : order) {
      from.axes.push_back(axes[axis]);
      to.axes.push_back(moved[axis]);
      to.shape.push_back(axes[axis].size);
    }
    from = {from.tensor, from.offset, merged(from.axes), to.shape};
    to.axes = merged(to.axes);
    return {{tensor, 0, merged(moved), view.shape}, copy_node({}, from, to)};
  }

  /// Has the host lay the view out, unless it already does so for another reader.
  View pack(const View& view, const Arrangement& arrangement, const Holding& holding) {
    Twin twin = make_twin(view, arrangement, holding, graph_.tensor_of(view).origin);
    const auto [found, is_new] = packed_.try_emplace(key_of(twin, holding), twin.view.tensor);
    if (is_new) {
      schedule_.preparation.push_back(std::move(twin.copy));
    } else {
      graph_.tensors.pop_back();
      twin.view.tensor = found->second;
    }
    return twin.view;
  }

  static std::string key_of(const Twin& twin, const Holding& holding) {
    const View& from = twin.copy.inputs[0];
    return fmt::format("{};{};{};{}", describe(View{from.tensor, from.offset, from.axes}),
                       describe(View{0, 0, twin.copy.output.axes}),
                       info(holding.format.value()).name, holding.scale);
  }

  /// The view, if the host packs its elements in their own order already, as for a tied embedding.
  std::optional<View> find_packed(const View& view, const Holding& holding) {
    Twin twin = make_twin(view, as_in_memory(view), holding, Origin::weights);
    graph_.tensors.pop_back();
    const auto found = packed_.find(key_of(twin, holding));
    if (found == packed_.end()) return std::nullopt;
    twin.view.tensor = found->second;
    return twin.view;
  }

  Holding holding_in(DType format, const View& view) const {
    const Tensor& tensor = graph_.tensor_of(view);
    if (is_constant(tensor) && tensor.format) return {tensor.format};
    if (tensor.format && info(*tensor.format).bits <= 8) return {format, tensor.scale};
    return {format, scale_for(format, ranges_[view.tensor])};
  }

  /// Constants are few and may be of any size, so they stay wide.
  void pack_operands(Node& node) {
    const bool is_expression = std::holds_alternative<op::Expression>(node.op);
    for (View& input : node.inputs) {
      const Tensor& tensor = graph_.tensor_of(input);
      if (!is_constant(tensor) || (is_expression && graph_.number_in(input))) continue;
      Holding holding{tensor.kind == Kind::integer ? DType::int32 : DType::int8};
      if (tensor.kind == Kind::real && tensor.origin == Origin::constant) {
        holding = {DType::fp32};
      } else if (tensor.kind == Kind::real) {
        holding =
            holding_in(precision_.dtype == DType::int4 ? DType::int8 : precision_.dtype, input);
      }
      input = pack(input, is_expression ? as_in_memory(input) : densely(input), holding);
    }
  }

  /// A dense tensor that every loop can reach.
  Twin plain_twin(const View& view) {
    const Tensor& tensor = graph_.tensor_of(view);
    const std::optional<DType> format = tensor.format;
    return make_twin(view, densely(view),
                     {format == DType::int4 ? DType::int8 : format, tensor.scale}, Origin::node);
  }

  static Label label_for_copy(const Node& node) { return {node.label.name + "/copy"}; }

  void add_vector_node(Node node, std::vector<Node>& nodes) {
    for (View& input : node.inputs) {
      if (loop_of(node, graph_)) break;
      if (graph_.number_in(input)) continue;
      Twin twin = plain_twin(input);
      twin.copy.label = label_for_copy(node);
      nodes.push_back(std::move(twin.copy));
      input = std::move(twin.view);
    }
    if (loop_of(node, graph_)) return nodes.push_back(std::move(node));
    add_with_plain_output(std::move(node), nodes);
  }

  /// The node writes a dense tensor, which is then copied to its output.
  void add_with_plain_output(Node node, std::vector<Node>& nodes) {
    Twin twin = plain_twin(node.output);
    twin.copy.label = label_for_copy(node);
    Node back = copy_node(twin.copy.label, twin.view, node.output);
    back.source = node.source;
    if (std::holds_alternative<op::Scatter>(node.op)) nodes.push_back(std::move(twin.copy));
    node.output = std::move(twin.view);
    nodes.push_back(std::move(node));
    nodes.push_back(std::move(back));
  }

  /// An input that only this product reads is laid out as weights are.
  std::optional<View> host_view_of(const View& view) {
    const Tensor& tensor = graph_.tensor_of(view);
    if (is_constant(tensor)) return view;
    const auto staged = staging_.find(view.tensor);
    if (staged == staging_.end() || tensor.origin != Origin::input || views_[view.tensor] != 2 ||
        !view.covers(tensor.elements()) || !staged->second.output.covers(tensor.elements())) {
      return std::nullopt;
    }
    const Node& copy = staged->second;
    const std::optional<View> order = compose(view, inverse(copy.output));
    std::optional<View> source = order ? compose_for_node(*order, copy.inputs[0]) : std::nullopt;
    if (source) views_[view.tensor] = 0;
    return source;
  }

  void make_matrix(Node& node, size_t input, Role role, const Holding& holding) {
    View& view = node.inputs[input];
    const auto is_usable = [&](const View& candidate) {
      return is_matrix(node, candidate, role, holding.format == DType::int4);
    };
    if (!is_constant(graph_.tensor_of(view))) {
      const Tensor& tensor = graph_.tensor_of(view);
      if (tensor.format == holding.format && tensor.scale == holding.scale && is_usable(view))
        return;
    } else if (const auto shared = find_packed(view, holding); shared && is_usable(*shared)) {
      view = *shared;
      return;
    }
    const bool is_convolution = std::holds_alternative<op::Convolution>(node.op);
    size_t written_out = is_convolution ? view.rank() : 2;
    if (role == Role::bias) written_out = 1;
    if (const std::optional<View> source = host_view_of(view)) {
      view = pack(*source, by_dimension(*source, written_out, true), holding);
    } else {
      copy_matrix(node, view, by_dimension(view, written_out, true), holding);
    }
  }

  void copy_matrix(const Node& node, View& view, const Arrangement& arrangement,
                   const Holding& holding) {
    Twin twin = make_twin(view, arrangement, holding, Origin::node);
    twin.copy.label = label_for_copy(node);
    view = std::move(twin.view);
    add_vector_node(std::move(twin.copy), graph_.nodes);
  }

  void add_product(Node node) {
    const bool has_narrow_b = graph_.tensor_of(node.inputs[1]).origin == Origin::weights;
    const DType dtype = precision_.dtype;
    const Holding a = holding_in(dtype, node.inputs[0]);
    const Holding b =
        holding_in(has_narrow_b ? precision_.weights_dtype.value_or(dtype) : dtype, node.inputs[1]);
    std::vector<Holding> holdings{a, b};
    holdings.push_back({precision_.float_sums ? DType::fp32 : sum_type(dtype), a.scale * b.scale});
    for (size_t i = 0; i < node.inputs.size(); ++i)
      make_matrix(node, i, role_of(node, i), holdings[i]);
    // Batch dimensions that the operands split in ways that do not nest are written out.
    for (size_t i = 0; i < node.inputs.size() && !has_common_groups(node); ++i) {
      View& view = node.inputs[i];
      const bool is_bias = role_of(node, i) == Role::bias;
      if (!is_bias) copy_matrix(node, view, by_dimension(view, view.rank(), true), holdings[i]);
    }
    const bool is_packed = graph_.tensor_of(node.output).format == DType::int4;
    if (is_matrix(node, node.output, Role::d, is_packed) && has_common_groups(node))
      return graph_.nodes.push_back(std::move(node));
    add_with_plain_output(std::move(node), graph_.nodes);
  }

  Schedule& schedule_;
  Graph& graph_;
  const Precision& precision_;
  const std::vector<double>& ranges_;
  std::vector<size_t> views_;         ///< How many each tensor had before this pass.
  std::map<TensorId, Node> staging_;  ///< The host's copy into each input.
  std::map<std::string, TensorId> packed_;
};

}  // namespace

void legalise(Schedule& schedule, const Precision& precision, const std::vector<double>& ranges) {
  Legaliser(schedule, precision, ranges).run();
}

}  // namespace systole
