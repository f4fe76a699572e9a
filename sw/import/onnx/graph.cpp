#include "sw/import/onnx/graph.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <queue>
#include <unordered_map>

#include "sc_models/base/error.h"
#include "sc_models/base/text.h"

namespace systole::onnx_reader {
namespace {

/// A branch reads the tensors around it without listing them.
void add_reads(const Node& node, std::vector<std::string_view>& names) {
  names.insert(names.end(), node.inputs.begin(), node.inputs.end());
  for (const auto& [name, attribute] : node.attributes) {
    if (!attribute.graph) continue;
    for (const Node& inner : attribute.graph->nodes) add_reads(inner, names);
    names.insert(names.end(), attribute.graph->outputs.begin(), attribute.graph->outputs.end());
  }
}

/// For each node, the nodes that it reads.
std::vector<std::vector<size_t>> dependencies(const std::vector<Node>& nodes) {
  std::unordered_map<std::string_view, size_t> writers;
  for (size_t i = 0; i < nodes.size(); ++i) {
    for (const std::string& name : nodes[i].outputs) {
      if (name.empty() || writers.emplace(name, i).second) continue;
      throw InputError(
          fmt::format("{}: {} is written twice", node_label(nodes[i]), in_quotes(name)));
    }
  }
  std::vector<std::vector<size_t>> needs(nodes.size());
  for (size_t i = 0; i < nodes.size(); ++i) {
    std::vector<std::string_view> names;
    add_reads(nodes[i], names);
    for (const std::string_view name : names) {
      const auto writer = writers.find(name);
      if (writer == writers.end()) continue;
      // A branch may give its own tensor the name of the node's output.
      if (writer->second != i || std::ranges::count(nodes[i].inputs, name) != 0) {
        needs[i].push_back(writer->second);
      }
    }
  }
  return needs;
}

}  // namespace

int64_t count(std::span<const int64_t> dims) {
  // Zeros are left out of the check, so that any part of a shape that passes is safe to multiply.
  int64_t product = 1;
  for (const int64_t size : dims) {
    if (size < 0) throw InputError(fmt::format("a size of {} is negative", size));
    if (size > kMaxElements / product) {
      throw InputError("a tensor has more elements than the limit of 2^48");
    }
    product *= std::max<int64_t>(size, 1);
  }
  return std::ranges::count(dims, 0) == 0 ? product : 0;
}

int64_t to_integer(double number) {
  return std::isnan(number) ? 0 : static_cast<int64_t>(std::clamp(number, -0x1p53, 0x1p53));
}

void check_count(size_t count, size_t limit, std::string_view things) {
  if (count <= limit) return;
  throw InputError(fmt::format("there are more {} than the limit of {}", things, limit));
}

void check_rank(size_t rank) {
  if (rank <= kMaxRank) return;
  throw InputError(fmt::format("a rank of {} is above the limit of {}", rank, kMaxRank));
}

std::string shape_text(const Dims& dims) { return fmt::format("[{}]", fmt::join(dims, ", ")); }

bool is_integer_type(int64_t code) {
  constexpr std::array kCodes{2, 3, 4, 5, 6, 7, 9, 12, 13, 21, 22};
  return std::ranges::count(kCodes, code) != 0;
}

std::optional<DType> dtype_of(int64_t code) {
  using enum DType;
  static const std::map<int64_t, DType> types{{1, fp32},  {2, int8},  {3, int8},  {10, fp16},
                                              {11, fp32}, {16, bf16}, {17, e4m3}, {18, e4m3},
                                              {19, e5m2}, {20, e5m2}, {21, int4}, {22, int4}};
  const auto found = types.find(code);
  return found == types.end() ? std::nullopt : std::optional(found->second);
}

void sort_nodes(std::vector<Node>& nodes) {
  const std::vector<std::vector<size_t>> needs = dependencies(nodes);
  std::vector<std::vector<size_t>> readers(nodes.size());
  std::vector<size_t> waiting(nodes.size());
  std::priority_queue<size_t, std::vector<size_t>, std::greater<>> ready;
  for (size_t i = 0; i < nodes.size(); ++i) {
    for (const size_t writer : needs[i]) readers[writer].push_back(i);
    waiting[i] = needs[i].size();
    if (waiting[i] == 0) ready.push(i);
  }
  std::vector<Node> sorted;
  sorted.reserve(nodes.size());
  while (!ready.empty()) {
    const size_t next = ready.top();
    ready.pop();
    sorted.push_back(std::move(nodes[next]));
    for (const size_t reader : readers[next]) {
      if (--waiting[reader] == 0) ready.push(reader);
    }
  }
  for (size_t i = 0; i < nodes.size(); ++i) {
    if (waiting[i] != 0)
      throw InputError(node_label(nodes[i]) + ": it depends on a cycle of nodes");
  }
  nodes = std::move(sorted);
}

std::string node_label(const Node& node) {
  return fmt::format("node {} ({})", in_quotes(node.name), printable(node.op));
}

}  // namespace systole::onnx_reader
