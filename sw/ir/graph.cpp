#include "sw/ir/graph.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <utility>

namespace systole {
namespace {

std::string describe_input(const View& view, const Graph& graph) {
  const std::optional<double> number = graph.number_in(view);
  return number ? fmt::format("{}", *number) : describe(view);
}

/// `inputs` are the node's, as text.
struct OpText {
  const std::vector<std::string>& inputs;

  std::string call(std::string_view name) const {
    return fmt::format("{}({})", name, fmt::join(inputs, ", "));
  }
  static std::string of(const op::Finish& finish) {
    return (finish.scale == 1 ? "" : fmt::format(" times {}", finish.scale)) +
           (finish.relu ? " relu" : "") +
           (std::isinf(finish.ceiling) ? "" : fmt::format(" up to {}", finish.ceiling)) +
           (finish.zero ? fmt::format(" quantised about {}", int{*finish.zero}) : "");
  }
  std::string operator()(const op::Product& op) const { return call("product") + of(op.finish); }
  std::string operator()(const op::RaggedProduct& op) const {
    return call("ragged product") + of(op.finish);
  }
  std::string operator()(const op::Convolution& op) const { return call("conv") + of(op.finish); }
  std::string operator()(const op::Pool& op) const {
    return call(fmt::format("pool {}", info(op.reduction).name));
  }
  std::string operator()(const op::Gather& /*op*/) const { return call("gather"); }
  std::string operator()(const op::Scatter& /*op*/) const { return call("scatter"); }
  std::string operator()(const op::Attention& op) const {
    const auto [causal, first_query, window] = op.visibility;
    return call("attention") + of({.scale = op.scale}) + (causal ? " causal" : "") +
           (first_query == 0 ? "" : fmt::format(" from {}", first_query)) +
           (window == 0 ? "" : fmt::format(" window {}", window)) +
           (op.cap == 0 ? "" : fmt::format(" cap {}", op.cap)) + (op.has_keep ? " keep" : "") +
           (op.has_bias ? " bias" : "") + (op.has_sinks ? " sinks" : "") +
           (op.has_key_scales ? " key scales" : "") + (op.has_value_scales ? " value scales" : "") +
           (op.has_factors ? " factors" : "");
  }
  std::string operator()(const op::Expression& op) const {
    std::vector<std::string> steps;
    for (const auto& [function, sources] : op.code) {
      std::vector<std::string> arguments;
      for (const uint8_t source : std::span(sources).first(info(function).arguments)) {
        arguments.push_back(source < kFirstResult ? inputs[source]
                                                  : fmt::format("r{}", source - kFirstResult));
      }
      steps.push_back(OpText{arguments}.call(info(function).name));
    }
    return fmt::format("{}", fmt::join(steps, "; "));
  }
};

}  // namespace

std::optional<size_t> op::Finish::input_of(Side side) const {
  const auto found = std::ranges::find(sides, side);
  if (found == sides.end()) return std::nullopt;
  return first_side() + static_cast<size_t>(found - sides.begin());
}

std::optional<double> Graph::number_in(const View& view) const {
  const Tensor& tensor = tensor_of(view);
  const auto* filled = std::get_if<Filled>(&tensor.values);
  if (tensor.origin != Origin::constant || filled == nullptr) return std::nullopt;
  return filled->value;
}

const op::Finish* finish_of(const Node& node) {
  if (const auto* product = std::get_if<op::Product>(&node.op)) return &product->finish;
  if (const op::RaggedProduct* ragged = ragged_of(node)) return &ragged->finish;
  const auto* convolution = std::get_if<op::Convolution>(&node.op);
  return convolution != nullptr ? &convolution->finish : nullptr;
}

op::Finish* finish_of(Node& node) {
  return const_cast<op::Finish*>(finish_of(std::as_const(node)));
}

const op::RaggedProduct* ragged_of(const Node& node) {
  return std::get_if<op::RaggedProduct>(&node.op);
}

std::optional<Function> function_of(const Node& node) {
  const auto* expression = std::get_if<op::Expression>(&node.op);
  if (expression == nullptr || expression->code.size() != 1) return std::nullopt;
  return expression->code.front().function;
}

const op::Attention* attention_of(const Node& node) { return std::get_if<op::Attention>(&node.op); }

bool uses_matrix_unit(const Node& node) {
  return finish_of(node) != nullptr || attention_of(node) != nullptr;
}

AttentionShape attention_shape_of(const Node& node) {
  const Sizes& queries = node.inputs[0].shape;
  const size_t rows = queries.size() - 2;
  AttentionShape shape{.queries = queries[rows],
                       .keys = node.inputs[1].shape[rows],
                       .depth = queries.back(),
                       .value_depth = node.inputs[2].shape.back(),
                       .visibility = attention_of(node)->visibility};
  const std::vector<Axes> keys = dimensions_of(node.inputs[1]).value();
  const std::vector<Axes> values = dimensions_of(node.inputs[2]).value();
  for (size_t i = 0; i < rows; ++i) {
    const bool is_shared = keys[i] == Axes{{queries[i], 0}} && values[i] == keys[i];
    (is_shared ? shape.sharing : shape.heads) *= queries[i];
  }
  return shape;
}

uint64_t macs_of(const Node& node) {
  if (attention_of(node) != nullptr) return macs_of(attention_shape_of(node));
  if (const auto* convolution = std::get_if<op::Convolution>(&node.op))
    return macs_of(convolution->shape);
  if (finish_of(node) == nullptr) return 0;
  return saturating_product({node.output.elements(), node.inputs[0].shape.back()});
}

std::string describe(const Graph& graph) {
  std::string text;
  for (const Node& node : graph.nodes) {
    std::vector<std::string> inputs;
    for (const View& input : node.inputs) inputs.push_back(describe_input(input, graph));
    text += fmt::format("{}: {} = {}\n", node.label.name, describe(node.output),
                        std::visit(OpText{inputs}, node.op));
  }
  return text;
}

}  // namespace systole
