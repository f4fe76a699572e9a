#include "sw/compiler/schedule.h"

#include <algorithm>

#include "sc_models/base/error.h"
#include "sc_models/spec/vector_code.h"
#include "sw/compiler/attention_operands.h"
#include "sw/compiler/loops.h"
#include "sw/compiler/matrices.h"
#include "sw/compiler/passes/passes.h"
#include "sw/compiler/passes/ranges.h"
#include "sw/compiler/passes/uses.h"

namespace systole {
namespace {

/// Of a tensor that is written in many parts, a layer is said to read only the latest.
constexpr size_t kMostWritersShown = 16;

VectorShape vector_shape_of(const Node& node, const Graph& graph) {
  const Sizes& shape = node.output.shape;
  VectorShape vector{.op = VectorOp::copy, .cols = shape.empty() ? 1 : shape.back()};
  uint64_t results = node.output.elements();
  if (const auto* expression = std::get_if<op::Expression>(&node.op)) {
    const Function last = expression->code.back().function;
    const uint64_t row = row_length(node);
    vector.op = kind_of(expression->code);
    vector.steps = expression->code.size() * (reduces(last) ? row : 1);
    if (works_on_rows(last) && !reduces(last)) vector.cols = row;
  } else if (const auto* pool = std::get_if<op::Pool>(&node.op)) {
    vector.op = VectorOp::pool;
    if (shape.size() > pool->windows.size())
      vector.cols = shape[shape.size() - pool->windows.size() - 1];  // The channels.
    for (const ConvAxis& window : pool->windows) vector.steps *= window.filter;
  } else if (std::holds_alternative<op::Scatter>(node.op)) {
    results = node.inputs[0].elements();
    vector.cols = results / node.inputs[1].elements();
  }
  vector.rows = results / vector.cols;
  for (const View& input : node.inputs) {
    if (!graph.number_in(input)) vector.operands.push_back(input.distinct_elements());
  }
  return vector;
}

bool needs_ranges(const Graph& graph, const Precision& precision) {
  const auto is_narrow = [&](const Node& node) {
    return node.label.types &&
           needs_scale(precision.is_bare ? node.label.types->weights : node.label.types->operands);
  };
  return precision.scales == Scales::fixed &&
         (needs_scale(precision.dtype) || std::ranges::any_of(graph.nodes, is_narrow));
}

std::vector<Layer> layers_of(const Graph& graph) {
  std::vector<Layer> layers;
  std::vector<std::vector<size_t>> writers(graph.tensors.size());
  for (const Node& node : graph.nodes) {
    Layer layer{.name = node.label.name, .step = node.label.step};
    if (uses_matrix_unit(node)) layer.types = node.label.types;
    if (const op::Finish* finish = finish_of(node)) {
      std::vector<TensorId> tensors;
      layer.shape = lower_product(node, graph, tensors).shape;
      layer.bias =
          finish->third == op::Finish::Third::bias || finish->third == op::Finish::Third::shift;
      layer.relu = finish->relu;
      layer.is_sparse = node.label.is_sparse;
    } else if (attention_of(node) != nullptr) {
      std::vector<TensorId> tensors;
      layer.shape = lower_attention(node, graph, tensors).shape;
    } else {
      layer.shape = vector_shape_of(node, graph);
    }
    for (const View& input : node.inputs) {
      const std::vector<size_t>& all = writers[input.tensor];
      for (const size_t writer : std::span(all).last(std::min(all.size(), kMostWritersShown))) {
        const View& written = graph.nodes[writer].output;
        if (Extent{input.offset, input.span()}.overlaps({written.offset, written.span()}) &&
            std::ranges::count(layer.reads, writer) == 0)
          layer.reads.push_back(writer);
      }
    }
    writers[node.output.tensor].push_back(layers.size());
    layers.push_back(std::move(layer));
  }
  return layers;
}

}  // namespace

Schedule simplify(Graph graph) {
  Schedule schedule{.graph = std::move(graph)};
  std::vector<Node>& nodes = schedule.graph.nodes;
  for (size_t i = 0; i < nodes.size(); ++i) {
    nodes[i].source = {i, nodes[i].output};
    if (!nodes[i].label.type.empty()) ++schedule.fused[nodes[i].label.type];
  }

  prune_weights(schedule);
  recognise_idioms(schedule);
  remove_dead_nodes(schedule);
  recognise_attention(schedule);
  remove_dead_nodes(schedule);
  fold_constants(schedule);
  fuse_into_products(schedule);
  fuse_expressions(schedule);
  stage_inputs(schedule);
  remove_copies(schedule);
  return schedule;
}

Schedule make_schedule(Graph graph, const Precision& precision, const Calibration& calibration) {
  Schedule schedule = simplify(std::move(graph));
  const std::vector<Node>& nodes = schedule.graph.nodes;
  choose_types(schedule, precision);
  std::vector<double> ranges = needs_ranges(schedule.graph, precision)
                                   ? ranges_of(schedule, calibration)
                                   : std::vector<double>(schedule.graph.tensors.size());
  narrow_caches(schedule, precision, ranges);
  quantise_attention(schedule, precision, ranges);
  quantise(schedule, precision, ranges);
  ranges.resize(schedule.graph.tensors.size());
  choose_layouts(schedule);
  choose_formats(schedule, precision, ranges);
  legalise(schedule, precision, ranges);
  if (nodes.empty()) throw InputError("nothing is left for the device to compute");

  schedule.layers = layers_of(schedule.graph);
  for (const Node& node : nodes) {
    if (!node.label.type.empty() && --schedule.fused[node.label.type] == 0)
      schedule.fused.erase(node.label.type);
  }
  return schedule;
}

}  // namespace systole
