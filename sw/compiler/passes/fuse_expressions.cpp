#include <algorithm>

#include "sc_models/numerics/vector_kernel.h"
#include "sw/compiler/passes/passes.h"
#include "sw/compiler/passes/uses.h"

namespace systole {
namespace {

/// Writes an expression anew, with each distinct input once and without needless copies.
class ExpressionWriter {
 public:
  explicit ExpressionWriter(const Graph& graph) : graph_(graph) {}

  std::vector<View> inputs;
  std::vector<Instruction> code;

  uint8_t input(const View& view) {
    const std::optional<double> number = graph_.number_in(view);
    const auto found = std::ranges::find_if(inputs, [&](const View& other) {
      return other == view || (number && *number != 0 && number == graph_.number_in(other));
    });
    if (found != inputs.end()) return static_cast<uint8_t>(found - inputs.begin());
    inputs.push_back(view);
    return static_cast<uint8_t>(inputs.size() - 1);
  }

  /// `sources` stand for the inputs of `part`. Returns what stands for its result.
  uint8_t append(const std::vector<Instruction>& part, const std::vector<uint8_t>& sources) {
    std::vector<uint8_t> results;
    for (Instruction instruction : part) {
      for (uint8_t& source :
           std::span(instruction.sources).first(info(instruction.function).arguments)) {
        source = source < kFirstResult ? sources[source] : results[source - kFirstResult];
      }
      const bool is_copy = instruction.function == Function::copy;
      results.push_back(is_copy ? instruction.sources[0]
                                : static_cast<uint8_t>(kFirstResult + code.size()));
      if (!is_copy) code.push_back(instruction);
    }
    return results.back();
  }

  bool fits() const {
    const auto tensors =
        std::ranges::count_if(inputs, [&](const View& view) { return !graph_.number_in(view); });
    return static_cast<size_t>(tensors) <= kMostVectorOperands && inputs.size() <= kFirstResult &&
           code.size() <= kMostInstructions;
  }

 private:
  const Graph& graph_;
};

class ExpressionFuser {
 public:
  /// `others` read some of the tensors that `nodes` write.
  ExpressionFuser(const Graph& graph, std::vector<Node>& nodes, const std::vector<Node>& others)
      : graph_(graph), nodes_(nodes), uses_(find_uses(graph, nodes)), is_kept_(nodes.size(), true) {
    for (const Uses& use : uses_) reads_.push_back(std::ssize(use.readers));
    for (const Node& node : others) count_reads(node, 1);
  }

  void run() {
    for (Node& node : nodes_) {
      if (!std::holds_alternative<op::Expression>(node.op)) continue;
      for (size_t i = 0; i < node.inputs.size();) i = try_to_fuse(node, node.inputs[i]) ? 0 : i + 1;
    }
    keep_nodes(nodes_, is_kept_);
  }

 private:
  void count_reads(const Node& node, int step) {
    for (const View& input : node.inputs) reads_[input.tensor] += step;
  }

  /// The element-wise node whose output `reader` alone reads, each element once, through `view`.
  std::optional<size_t> maker_of(const View& view, const Node& reader) const {
    const Uses& use = uses_[view.tensor];
    const Tensor& tensor = graph_.tensor_of(view);
    if (!use.is_private() || tensor.format.value_or(DType::fp32) != DType::fp32 ||
        reads_[view.tensor] != std::ranges::count(reader.inputs, view)) {
      return std::nullopt;
    }
    const size_t index = use.writers.front();
    const Node& maker = nodes_[index];
    const auto* expression = std::get_if<op::Expression>(&maker.op);
    const bool can_fuse =
        expression != nullptr && !works_on_rows(expression->code.back().function) &&
        view.covers(tensor.elements()) && maker.output.covers(tensor.elements()) &&
        may_fuse(maker.label, reader.label) && may_run_later(nodes_, index, uses_);
    return can_fuse ? std::optional(index) : std::nullopt;
  }

  bool try_to_fuse(Node& reader, const View& view) {
    const std::optional<size_t> index = maker_of(view, reader);
    if (!index) return false;
    const Node& maker = nodes_[*index];
    const std::optional<View> order = compose(view, inverse(maker.output));
    if (!order) return false;

    ExpressionWriter writer(graph_);
    std::vector<uint8_t> sources;
    for (const View& input : maker.inputs) {
      const std::optional<View> seen = compose_for_node(*order, input);
      if (!seen) return false;
      sources.push_back(writer.input(*seen));
    }
    const uint8_t made = writer.append(std::get<op::Expression>(maker.op).code, sources);
    sources.clear();
    for (const View& input : reader.inputs)
      sources.push_back(input == view ? made : writer.input(input));
    std::vector<Instruction>& code = std::get<op::Expression>(reader.op).code;
    const uint8_t result = writer.append(code, sources);
    if (writer.code.empty()) writer.code = {{Function::copy, {result}}};
    if (!writer.fits()) return false;

    const bool only_serves = maker.label.type.empty() && maker.label.name == reader.label.name;
    if (!works_on_rows(code.back().function) && function_of(maker) != Function::copy &&
        !only_serves)
      reader.label = maker.label;
    count_reads(maker, -1);
    count_reads(reader, -1);
    reader.inputs = std::move(writer.inputs);
    code = std::move(writer.code);
    count_reads(reader, 1);
    is_kept_[*index] = false;
    return true;
  }

  const Graph& graph_;
  std::vector<Node>& nodes_;
  std::vector<Uses> uses_;
  std::vector<ptrdiff_t> reads_;  ///< Of each tensor, by the nodes as they now are.
  std::vector<bool> is_kept_;
};

}  // namespace

void fuse_expressions(Schedule& schedule) {
  ExpressionFuser(schedule.graph, schedule.graph.nodes, {}).run();
  ExpressionFuser(schedule.graph, schedule.preparation, schedule.graph.nodes).run();
}

}  // namespace systole
