#include <cmath>
#include <utility>

#include "sw/compiler/passes/passes.h"
#include "sw/compiler/passes/uses.h"
#include "sw/ir/builder.h"

namespace systole {
namespace {

/// A bias that is divided by such a scale stays within the range of FP32.
bool is_moderate(double scale) { return std::abs(scale) >= 0x1p-40 && std::abs(scale) <= 0x1p40; }

class ProductFuser {
 public:
  explicit ProductFuser(Schedule& schedule)
      : schedule_(schedule),
        uses_(find_uses(schedule.graph)),
        nodes_(std::move(schedule.graph.nodes)),
        is_kept_(nodes_.size(), true) {
    host_.graph = std::move(schedule.graph);
    host_.graph.nodes = std::move(schedule.preparation);
  }

  void run() {
    for (size_t i = 0; i < nodes_.size(); ++i) {
      if (!function_of(nodes_[i]) || nodes_[i].inputs.size() != 2) continue;
      if (!try_to_fuse(i, 0)) try_to_fuse(i, 1);
    }
    keep_nodes(nodes_, is_kept_);
    schedule_.preparation = std::exchange(host_.graph.nodes, std::move(nodes_));
    schedule_.graph = std::move(host_.graph);
  }

 private:
  const Tensor& tensor_of(const View& view) const { return host_.graph.tensor_of(view); }

  /// The product whose output only this view reads, and whole.
  std::optional<size_t> product_behind(const View& view) const {
    const Uses& use = uses_[view.tensor];
    const Tensor& tensor = tensor_of(view);
    if (!use.is_private() || use.readers.size() != 1 || tensor.format || tensor.kind != Kind::real)
      return std::nullopt;
    const size_t index = use.writers.front();
    const bool is_whole =
        view.covers(tensor.elements()) && nodes_[index].output.covers(tensor.elements());
    if (finish_of(nodes_[index]) == nullptr || ragged_of(nodes_[index]) != nullptr || !is_whole ||
        !may_run_later(nodes_, index, uses_))
      return std::nullopt;
    return index;
  }

  /// The product takes the place of the node at `index`, which has it as its input `side`.
  bool try_to_fuse(size_t index, size_t side) {
    Node& node = nodes_[index];
    const std::optional<size_t> maker = product_behind(node.inputs[side]);
    const View& other = node.inputs[1 - side];
    if (!maker || !may_fuse(nodes_[*maker].label, node.label) || !is_constant(tensor_of(other)) ||
        tensor_of(node.output).kind != Kind::real || !node.source) {
      return false;
    }
    Node& product = nodes_[*maker];
    const std::optional<View> order = compose(product.output, inverse(node.inputs[side]));
    if (!order) return false;
    const std::optional<View> output = compose_for_node(*order, node.output);
    const std::optional<View> operand = compose_for_node(*order, other);
    const std::optional<View> imported = compose_for_node(*order, node.source.value().output);
    if (!output || !operand || !imported) return false;
    const View row = without_repeats(*operand);
    if (row.elements() != row.shape.back() || !take_in(product, *function_of(node), side, row))
      return false;
    product.output = *output;
    product.source = {node.source.value().node, *imported};
    node = std::move(product);
    is_kept_[*maker] = false;
    return true;
  }

  /// `row` is the function's other argument: one value, or one for each column.
  bool take_in(Node& product, Function function, size_t side, const View& row) {
    op::Finish& finish = *finish_of(product);
    const std::optional<double> number = host_.graph.number_in(row);
    if (function == Function::maximum && number == 0 && finish.ceiling >= 0) {
      finish.relu = true;
      return true;
    }
    if (function == Function::minimum && number && *number >= 0) {
      finish.ceiling = std::min(finish.ceiling, *number);
      return true;
    }
    const bool is_linear =
        !finish.relu && std::isinf(finish.ceiling) && finish.third != op::Finish::Third::addend;
    const bool commutes = function == Function::add || function == Function::multiply;
    if (!is_linear || (side == 1 && !commutes)) return false;
    if (product.label.types) return take_into_quantised(product, function, row);
    if (function == Function::add || function == Function::subtract) {
      // What is added to a product of activations may be a mask, which its format could not hold.
      const auto is_known = [&](size_t input) {
        return is_constant(tensor_of(product.inputs[input]));
      };
      if (!is_moderate(finish.scale) || !(is_known(0) || is_known(1))) return false;
      add_to_bias(product, row, (function == Function::add ? 1 : -1) / finish.scale,
                  op::Finish::Third::bias);
      return true;
    }
    if (function != Function::multiply && function != Function::divide) return false;
    if (!number) return scale_weights(product, function, row);
    finish.scale = function == Function::multiply ? finish.scale * *number : finish.scale / *number;
    return true;
  }

  /// A file's own narrow weights and bias of integers stay as they are.
  bool take_into_quantised(Node& product, Function function, const View& row) {
    using enum op::Finish::Third;
    op::Finish& finish = *finish_of(product);
    if (function == Function::add && finish.third != bias) {
      add_to_bias(product, row, 1, shift);
      return true;
    }
    const std::optional<double> number = host_.graph.number_in(row);
    if (function != Function::multiply || !number || finish.third == shift) return false;
    finish.scale *= *number;
    return true;
  }

  void add_to_bias(Node& product, View row, double factor, op::Finish::Third third) {
    if (factor != 1) row = derive(Function::multiply, row, host_.number(factor));
    if (std::exchange(finish_of(product)->third, third) == op::Finish::Third::none) {
      product.inputs.emplace(product.inputs.begin() + 2);
    } else {
      row = derive(Function::add, without_repeats(product.inputs[2]), row);
    }
    product.inputs[2] = host_.broadcast(row, product.output.shape);
  }

  /// Weights that others read would lie in memory twice.
  bool scale_weights(Node& product, Function function, const View& row) {
    const TensorId weights = product.inputs[1].tensor;
    if (!is_constant(tensor_of(product.inputs[1])) ||
        (weights < uses_.size() && uses_[weights].readers.size() > 1)) {
      return false;
    }
    for (View& view : std::span(product.inputs).first(finish_of(product)->first_side()).subspan(1))
      view = host_.broadcast(derive(function, without_repeats(view), row), view.shape);
    return true;
  }

  View derive(Function function, const View& a, const View& b) {
    const Origin origin = std::min(tensor_of(a).origin, tensor_of(b).origin);
    View result = host_.apply(function, {a, b}, Kind::real);
    host_.graph.tensors[result.tensor].origin = origin;
    return result;
  }

  Schedule& schedule_;
  std::vector<Uses> uses_;
  std::vector<Node> nodes_;
  std::vector<bool> is_kept_;
  GraphBuilder host_;  ///< Has the tensors, and the host's nodes.
};

}  // namespace

void fuse_into_products(Schedule& schedule) { ProductFuser(schedule).run(); }

}  // namespace systole
