#include <fmt/core.h>

#include <algorithm>

#include "sc_models/base/text.h"
#include "sw/compiler/layer_names.h"
#include "sw/compiler/passes/passes.h"

namespace systole {
namespace {

/// An exported transformer does not say which product is its head, but for its output's name.
void mark_head(Graph& graph) {
  const auto logits = std::ranges::find(graph.outputs, "logits", &Output::name);
  if (logits == graph.outputs.end() || std::ranges::none_of(graph.nodes, attention_of)) return;
  for (Node& node : graph.nodes) {
    if (node.output.tensor == logits->view.tensor)
      node.label.width = std::max(node.label.width, Width::bytes);
  }
}

OperandTypes usual_types(const Node& node, const Precision& precision) {
  const bool has_no_scales = attention_of(node) != nullptr && precision.scales == Scales::dynamic;
  const DType wide = precision.widest_operands.value_or(precision.stream_dtype());
  if (node.label.width == Width::wide || has_no_scales) return {wide, wide};
  OperandTypes types{precision.dtype, precision.weights_dtype.value_or(precision.dtype)};
  if (node.label.width != Width::bytes) return types;
  if (is_packed(types.operands)) types.operands = DType::int8;
  if (is_packed(types.weights))
    types.weights = can_widen(DType::int8, types.operands) ? DType::int8 : types.operands;
  return types;
}

bool names_only_weights(const LayerTypes& choice, const Precision& precision) {
  if (choice.weights_dtype || choice.dtype == precision.dtype) return false;
  const bool narrows_only_weights = precision.weights_dtype && !needs_scale(precision.dtype);
  return is_packed(choice.dtype) ||
         (narrows_only_weights && can_widen(choice.dtype, precision.dtype));
}

OperandTypes chosen_types(const LayerTypes& choice, const Precision& precision) {
  const OperandTypes types =
      names_only_weights(choice, precision)
          ? OperandTypes{precision.dtype, choice.dtype}
          : OperandTypes{choice.dtype, choice.weights_dtype.value_or(choice.dtype)};
  if (types.weights == types.operands || can_widen(types.weights, types.operands)) return types;
  throw InputError(fmt::format("--layer-dtype {}: weights of {} are not narrower than {}",
                               in_quotes(choice.name), info(types.weights).name,
                               info(types.operands).name));
}

bool has_weights(const Node& node, const Graph& graph) {
  return finish_of(node) != nullptr && graph.tensor_of(node.inputs[1]).origin == Origin::weights;
}

/// `is_open` tells the nodes whose types are the compiler's to choose.
void apply_choice(const LayerTypes& choice, const Precision& precision,
                  const std::vector<bool>& is_open, Graph& graph) {
  std::vector<std::string_view> names;
  names.reserve(graph.nodes.size());
  for (const Node& node : graph.nodes) names.emplace_back(node.label.name);
  const OperandTypes types = chosen_types(choice, precision);
  const bool is_for_weights = names_only_weights(choice, precision);
  const auto takes_it = [&](const Node& node) {
    if (is_for_weights) return has_weights(node, graph);
    return uses_matrix_unit(node) || !needs_scale(types.operands);
  };
  std::vector<size_t> chosen = places_called("--layer-dtype", choice.name, names);
  const bool is_files = std::ranges::any_of(chosen, [&](size_t i) { return !is_open[i]; });
  std::erase_if(chosen, [&](size_t i) { return !is_open[i] || !takes_it(graph.nodes[i]); });
  // What should stay wide is narrowed only by a name that means nothing else.
  const auto is_wide = [&](size_t i) { return graph.nodes[i].label.width == Width::wide; };
  if (needs_scale(types.weights) && !std::ranges::all_of(chosen, is_wide))
    std::erase_if(chosen, is_wide);
  for (const size_t i : chosen) graph.nodes[i].label.types = types;
  if (!chosen.empty()) return;
  if (is_files) {
    throw InputError(
        fmt::format("--layer-dtype {} has no effect: the file has quantised those layers itself",
                    in_quotes(choice.name)));
  }
  throw InputError(
      fmt::format("--layer-dtype {} has no effect: {} is for {}, and it names none",
                  in_quotes(choice.name), info(choice.dtype).name,
                  is_for_weights ? "layers with weights" : "products, convolutions and attention"));
}

}  // namespace

void choose_types(Schedule& schedule, const Precision& precision) {
  Graph& graph = schedule.graph;
  mark_head(graph);
  std::vector<bool> is_open;
  is_open.reserve(graph.nodes.size());
  for (Node& node : graph.nodes) {
    is_open.push_back(!node.label.types);
    if (is_open.back() && uses_matrix_unit(node)) node.label.types = usual_types(node, precision);
  }
  for (const LayerTypes& choice : precision.layers) apply_choice(choice, precision, is_open, graph);
  for (size_t i = 0; i < graph.nodes.size(); ++i) {
    std::optional<OperandTypes>& types = graph.nodes[i].label.types;
    if (is_open[i] && types && !has_weights(graph.nodes[i], graph))
      types->weights = types->operands;
  }
}

}  // namespace systole
