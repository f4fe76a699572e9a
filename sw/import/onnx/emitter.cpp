#include "sw/import/onnx/emitter.h"

#include <algorithm>
#include <set>
#include <utility>

#include "sw/import/onnx/folding.h"

namespace systole::onnx_reader {
namespace {

constexpr uint64_t kMaxFoldedInAll = 32'000'000;
/// A node and its tensor each hold the name, which can outweigh them.
constexpr uint64_t kNameBytesPerOperation = 512;

}  // namespace

Seeded whole_numbers(double first, double last) {
  return {.mean = (first + last + 1) / 2, .spread = (last + 1 - first) / 2, .is_whole = true};
}

Value Emitter::add(Tensor tensor, const ElementType& type, Loader load) {
  Dependence dependence = tensor.kind == Kind::real ? Dependence::data : Dependence::integers;
  if (tensor.origin == Origin::weights || tensor.origin == Origin::constant) {
    dependence = Dependence::weights;
  }
  if (tensor.elements() == 0) dependence = Dependence::nothing;
  Value value = made(builder.add(std::move(tensor)), type);
  facts_.back() = {.dependence = dependence, .load = std::move(load)};
  return value;
}

Value Emitter::add_input(Tensor tensor, const ElementType& type, Loader load) {
  Value value = add(std::move(tensor), type, std::move(load));
  facts_.back().is_input = true;
  return value;
}

Value Emitter::constant(const Sizes& shape, const Stored& values, const ElementType& type) {
  Value value = made(builder.add({.shape = shape, .kind = type.kind}), type);
  define(value.view.tensor, values);
  return value;
}

Value Emitter::constant(const Sizes& shape, const Numbers& numbers, Kind kind) {
  check_count(folded_ += numbers.size(), kMaxFoldedInAll, "folded values");
  return constant(shape, store_numbers(numbers, kind), usual_type(kind));
}

Value Emitter::number(double value, Kind kind) {
  return made(builder.number(value, kind), usual_type(kind));
}

Value Emitter::ramp(uint64_t count) {
  if (count == 1) return number(0, Kind::integer).reshaped({1});
  return made(builder.ramp(count), usual_type(Kind::integer));
}

void Emitter::define(TensorId id, const Stored& values) {
  Tensor& tensor = builder.graph.tensors[id];
  tensor.origin = Origin::constant;
  tensor.values = values;
  if (tensor.elements() != 1) return;
  facts_[id].known = values;
  decode(values, 0, {&tensor.values.emplace<Filled>().value, 1});
}

Value Emitter::made(View view, const ElementType& type) {
  const Graph& graph = builder.graph;
  facts_.resize(graph.tensors.size());
  const auto is_fixed = [&](const View& input) {
    return facts_[input.tensor].dependence == Dependence::nothing;
  };
  const auto folds = [&](const Node& node) {
    return std::ranges::all_of(node.inputs, is_fixed) && can_fold(node, graph);
  };
  if (noted_ < graph.nodes.size() &&
      std::ranges::all_of(std::span(graph.nodes).subspan(noted_), folds)) {
    fold_new_nodes();
  }
  for (; noted_ < graph.nodes.size(); ++noted_) note(noted_);
  return {this, std::move(view), &type};
}

void Emitter::fold_new_nodes() {
  Graph& graph = builder.graph;
  std::vector<const Node*> nodes;
  for (const Node& node : std::span(graph.nodes).subspan(noted_)) {
    nodes.push_back(&node);
    folded_ += std::max(node.output.elements(), node.inputs[0].elements());
  }
  check_count(folded_, kMaxFoldedInAll, "folded values");
  for (const auto& [tensor, values] :
       fold(nodes, graph, [&](TensorId id) -> const Values& { return values_of(id); })) {
    define(tensor, values);
  }
  graph.nodes.resize(noted_);
}

void Emitter::note(size_t node) {
  const Graph& graph = builder.graph;
  const auto& [label, op, inputs, output, source] = graph.nodes[node];
  operations_ += 1 + label.name.size() / kNameBytesPerOperation;
  reserve(0);

  Facts& facts = facts_[output.tensor];
  facts.writers.push_back(node);
  Dependence dependence = Dependence::weights;
  for (const View& input : inputs) {
    dependence = std::max(dependence, facts_[input.tensor].dependence);
  }
  const auto* expression = std::get_if<op::Expression>(&op);
  const bool is_plain = expression != nullptr && expression->row_rank == 0;
  const bool is_fixed_look_up =
      std::holds_alternative<op::Gather>(op) && dependence == Dependence::weights;
  if (!is_plain && !is_fixed_look_up) dependence = Dependence::data;
  if (graph.tensor_of(output).kind != Kind::real) {
    dependence = std::min(dependence, Dependence::integers);
  }
  facts.dependence = std::max(facts.dependence, dependence);
}

void Emitter::reserve(uint64_t operations) const {
  check_count(saturating_sum({operations_, operations}), kMaxOperations, "operations");
}

Dependence Emitter::dependence_of(const Value& value) const {
  return value.elements() == 0 ? Dependence::nothing : facts_[value.view.tensor].dependence;
}

const Values& Emitter::values_of(TensorId tensor) const {
  const Values& known = facts_[tensor].known;
  return std::holds_alternative<std::monostate>(known) ? builder.graph.tensors[tensor].values
                                                       : known;
}

bool Emitter::is_known(TensorId tensor) {
  Facts& facts = facts_[tensor];
  if (facts.load) facts.known = std::exchange(facts.load, {})();
  return facts.dependence == Dependence::nothing ||
         !std::holds_alternative<std::monostate>(facts.known);
}

std::optional<Numbers> Emitter::evaluate(const Value& value) {
  if (value.elements() == 0) return Numbers();
  if (value.elements() > kMaxFoldedElements) return std::nullopt;
  const Graph& graph = builder.graph;
  std::set<size_t> needed;
  for (std::vector open{value.view.tensor}; !open.empty();) {
    const TensorId tensor = open.back();
    open.pop_back();
    if (is_known(tensor)) continue;
    if (facts_[tensor].writers.empty()) return std::nullopt;
    for (const size_t writer : facts_[tensor].writers) {
      if (!needed.insert(writer).second) continue;
      if (!can_fold(graph.nodes[writer], graph)) return std::nullopt;
      for (const View& input : graph.nodes[writer].inputs) open.push_back(input.tensor);
    }
  }
  std::vector<const Node*> nodes;
  for (const size_t node : needed) {
    nodes.push_back(&graph.nodes[node]);
    check_count(folded_ += nodes.back()->output.elements(), kMaxFoldedInAll, "folded values");
  }
  for (const auto& [tensor, values] :
       fold(nodes, graph, [&](TensorId id) -> const Values& { return values_of(id); })) {
    facts_[tensor].known = values;
  }
  return read_numbers(values_of(value.view.tensor), value.view);
}

bool Emitter::is_in_file(const Value& value) const {
  const Facts& facts = facts_[value.view.tensor];
  return value.is_constant() && facts.writers.empty() && !facts.is_input;
}

std::optional<Numbers> Emitter::read(const Value& value) {
  if (!is_in_file(value) || !is_known(value.view.tensor)) return std::nullopt;
  check_count(value.elements(), kMaxFoldedInAll, "scales or zero points");
  return read_numbers(values_of(value.view.tensor), value.view);
}

void Emitter::stand_in(const Value& value, const Seeded& seeded) {
  Tensor& tensor = tensor_of(value);
  if (std::holds_alternative<Seeded>(tensor.values)) tensor.values = seeded;
}

void Emitter::widen_ancestors(const Value& value, uint64_t most_elements) {
  Graph& graph = builder.graph;
  for (std::vector open{value.view.tensor}; !open.empty();) {
    const TensorId id = open.back();
    open.pop_back();
    if (graph.tensors[id].kind != Kind::real || graph.tensors[id].elements() > most_elements ||
        std::exchange(facts_[id].is_widened, true)) {
      continue;
    }
    if (!graph.tensors[id].format) graph.tensors[id].format = DType::fp32;
    for (const size_t writer : facts_[id].writers) {
      for (const View& input : graph.nodes[writer].inputs) open.push_back(input.tensor);
    }
  }
}

}  // namespace systole::onnx_reader
