#include "tb/report/scheme_words.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

namespace systole {
namespace {

OperandTypes usual_types_of(const RunResult& result) {
  const DType dtype = result.arithmetic.dtype;
  return {dtype, result.options.weights_dtype.value_or(dtype)};
}

}  // namespace

std::string types_text(const OperandTypes& types) {
  if (types.weights == types.operands) return std::string(info(types.operands).name);
  return fmt::format("{} with {} weights", info(types.operands).name, info(types.weights).name);
}

std::string types_word(const OperandTypes& types) {
  if (types.weights == types.operands) return std::string(info(types.operands).name);
  return fmt::format("{}/{}", info(types.operands).name, info(types.weights).name);
}

std::optional<OperandTypes> other_types_of(const Layer& layer, const RunResult& result) {
  OperandTypes usual = usual_types_of(result);
  if (std::holds_alternative<AttentionShape>(layer.shape)) usual.weights = usual.operands;
  return layer.types == usual ? std::nullopt : layer.types;
}

std::string describe_types(const RunResult& result) { return types_text(usual_types_of(result)); }

std::vector<std::string> scheme_facts(const RunResult& result) {
  const Precision& precision = result.precision;
  const auto is_narrow = [](const LayerProfile& row) {
    return row.layer.types && needs_scale(row.layer.types->operands);
  };
  std::vector<std::string> facts;
  if (!precision.is_bare && std::ranges::any_of(result.layers, is_narrow)) {
    facts.push_back(
        fmt::format("{} scales", kScalesNames.at(static_cast<size_t>(precision.scales))));
  }
  if (precision.group != 0)
    facts.push_back(fmt::format("weights in groups of {}", precision.group));
  if (precision.kv_dtype) facts.push_back(fmt::format("{} cache", info(*precision.kv_dtype).name));
  if (std::ranges::any_of(result.layers,
                          [](const LayerProfile& row) { return row.layer.is_sparse; }))
    facts.emplace_back("2:4 sparsity");
  std::map<std::string, size_t> others;
  for (const LayerProfile& row : result.layers) {
    const std::optional<OperandTypes> types = other_types_of(row.layer, result);
    if (types && row.layer.step == 0) ++others[types_text(*types)];
  }
  for (const auto& [types, count] : others)
    facts.push_back(fmt::format("{} layer{} in {}", count, count > 1 ? "s" : "", types));
  return facts;
}

}  // namespace systole
