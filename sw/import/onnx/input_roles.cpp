#include "sw/import/onnx/input_roles.h"

#include <algorithm>

#include "sc_models/base/text.h"

namespace systole::onnx_reader {
namespace {

bool is_one_of(std::string_view op, std::initializer_list<std::string_view> ops) {
  return std::ranges::count(ops, op) != 0;
}

/// The highest rank that parameters have as this input of an operator; 0 where none go.
size_t parameter_rank(const FileNode& node, size_t input) {
  const std::string_view op = node.op;
  if (op == "Gather") {
    const auto axis = node.attributes.find("axis");
    const bool picks_rows = axis == node.attributes.end() || axis->second.numbers == Numbers{0};
    return input == 0 && picks_rows ? 2 : 0;
  }
  if (op.starts_with("QLinear") && input == 3 && op != "QLinearConv") {
    return op == "QLinearMatMul" ? 2 : 0;
  }
  if (input == 0) return 0;
  if (is_one_of(op, {"LSTM", "GRU", "RNN"})) return input <= 3 ? 3 : 0;
  if (op.find("Conv") != std::string_view::npos || op.ends_with("Normalization") ||
      is_one_of(op, {"PRelu", "MatMulNBits"})) {
    return kMaxRank;
  }
  const bool is_product =
      op.find("MatMul") != std::string_view::npos || op.find("Gemm") != std::string_view::npos;
  return is_product ? 2 : 0;
}

}  // namespace

std::map<std::string, size_t> parameter_uses(const FileGraph& graph) {
  std::map<std::string, size_t> uses;
  const auto note = [&](const std::string& name, size_t rank) {
    if (rank > 0) uses[name] = std::max(uses[name], rank);
  };
  Names takes_bias;
  for (const FileNode& node : graph.nodes) {
    for (size_t i = 0; i < node.inputs.size(); ++i) note(node.inputs[i], parameter_rank(node, i));
    if (node.op == "MatMul") takes_bias.insert(node.outputs.begin(), node.outputs.end());
    if (node.op != "Add" || node.inputs.size() != 2) continue;
    for (const size_t i : {0, 1}) note(node.inputs[i], takes_bias.count(node.inputs[1 - i]));
  }
  for (size_t i = graph.nodes.size(); i-- > 0;) {
    const FileNode& node = graph.nodes[i];
    if (node.outputs.empty() || !uses.contains(node.outputs[0]) ||
        !is_one_of(node.op,
                   {"Cast", "DequantizeLinear", "Identity", "QuantizeLinear", "Transpose"})) {
      continue;
    }
    for (const std::string& input : node.inputs) note(input, uses[node.outputs[0]]);
  }
  return uses;
}

Names time_major_inputs(const FileGraph& graph) {
  Names names;
  for (const FileNode& node : graph.nodes) {
    const auto layout = node.attributes.find("layout");
    const bool batch_first =
        layout != node.attributes.end() && layout->second.numbers == Numbers{1};
    if (!is_one_of(node.op, {"LSTM", "GRU", "RNN"}) || batch_first) continue;
    for (const size_t i : {0, 5, 6}) {
      if (i < node.inputs.size()) names.insert(node.inputs[i]);
    }
  }
  for (const Declaration& input : graph.inputs) {
    if (!input.sizes || input.sizes->empty()) continue;
    const std::string& first = input.sizes->front().symbol;
    if (first.starts_with(input.name) || mentions(first, "batch")) continue;
    if (lower_case(first) == "t" || mentions(first, "seq") || mentions(first, "time") ||
        mentions(first, "step") || mentions(first, "length")) {
      names.insert(input.name);
    }
  }
  return names;
}

bool mentions(const std::string& name, std::string_view word) {
  return lower_case(name).find(word) != std::string::npos;
}

bool is_cache(const std::string& name, size_t rank) {
  return rank >= 3 &&
         (mentions(name, "past") || name.starts_with("present") || mentions(name, "cache"));
}

}  // namespace systole::onnx_reader
