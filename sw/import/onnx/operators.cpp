#include "sw/import/onnx/operators.h"

#include <fmt/format.h>

#include "sc_models/base/text.h"
#include "sw/import/onnx/rules/rules.h"

namespace systole::onnx_reader {
namespace {

Rules all_rules() {
  Rules rules;
  for (const auto family :
       {shape_rules, copy_rules, index_rules, resize_rules, grid_rules, arithmetic_rules,
        activation_rules, reduction_rules, normalisation_rules, pooling_rules, product_rules,
        einsum_rules, convolution_rules, attention_rules, recurrent_rules}) {
    rules.merge(family());
  }
  rules.merge(quantised_rules(rules));
  return rules;
}

/// The first node of each type that is not understood, in all that the graph can reach.
std::map<std::string, const FileNode*> unknown_operators(const Model& model,
                                                         const std::set<std::string>& skip) {
  std::map<std::string, const FileNode*> unknown;
  std::vector<const FileGraph*> graphs{&model.graph};
  std::set<const FileGraph*> seen{nullptr};
  const auto visit = [&](const FileGraph* graph) {
    if (seen.insert(graph).second) graphs.push_back(graph);
  };
  while (!graphs.empty()) {
    const FileGraph* graph = graphs.back();
    graphs.pop_back();
    for (const FileNode& node : graph->nodes) {
      if (skip.contains(node.op)) continue;
      if (const FileGraph* function = function_for(node, model)) {
        visit(function);
      } else if (is_branch(node)) {
        for (const auto& [key, attribute] : node.attributes) visit(attribute.graph.get());
      } else if (rule_for(node) == nullptr) {
        unknown.emplace(node.op, &node);
      }
    }
  }
  return unknown;
}

}  // namespace

const Rule* rule_for(const FileNode& node) {
  static const Rules rules = all_rules();
  if (!node.domain.empty() && node.domain != "com.microsoft") return nullptr;
  auto rule = node.domain.empty() ? rules.end() : rules.find("ms." + node.op);
  if (rule == rules.end()) rule = rules.find(node.op);
  return rule == rules.end() ? nullptr : &rule->second;
}

const FileGraph* function_for(const FileNode& node, const Model& model) {
  const auto function = model.functions.find({node.domain, node.op, node.overload});
  return function == model.functions.end() ? nullptr : &function->second;
}

bool is_branch(const FileNode& node) { return node.domain.empty() && node.op == "If"; }

void refuse_unknown_operators(const Model& model, const std::set<std::string>& skip) {
  constexpr size_t kMostTypes = 32;
  std::vector<std::string> found;
  std::string to_type;
  for (const auto& [op, node] : unknown_operators(model, skip)) {
    if (found.size() == kMostTypes) break;
    found.push_back(fmt::format("{} in node {}",
                                in_quotes(node->domain.empty() ? op : node->domain + "." + op),
                                in_quotes(node->name)));
    to_type += "--skip-op " + printable(op) + " ";
  }
  if (found.empty()) return;
  const bool is_one = found.size() == 1;
  throw InputError(fmt::format("{} not understood: {}; {}leaves {} out",
                               is_one ? "an operator is" : "some operators are",
                               fmt::join(found, ", "), to_type, is_one ? "it" : "them"));
}

}  // namespace systole::onnx_reader
