#include "sw/import/onnx/model.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <queue>
#include <unordered_map>

#include "sc_models/base/error.h"
#include "sc_models/base/text.h"

namespace systole::onnx_reader {
namespace {

/// A branch reads the tensors around it without listing them.
void add_reads(const FileNode& node, std::vector<std::string_view>& names) {
  names.insert(names.end(), node.inputs.begin(), node.inputs.end());
  for (const auto& [name, attribute] : node.attributes) {
    if (!attribute.graph) continue;
    for (const FileNode& inner : attribute.graph->nodes) add_reads(inner, names);
    names.insert(names.end(), attribute.graph->outputs.begin(), attribute.graph->outputs.end());
  }
}

/// For each node, the nodes that it reads.
std::vector<std::vector<size_t>> dependencies(const std::vector<FileNode>& nodes) {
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

int64_t to_integer(Number number) {
  return std::isnan(number) ? 0 : static_cast<int64_t>(std::clamp(number, -0x1p60L, 0x1p60L));
}

std::string shape_text(const Sizes& shape) { return fmt::format("[{}]", fmt::join(shape, ", ")); }

void require(bool condition, std::string_view cause) {
  if (!condition) throw InputError(std::string(cause));
}

void check_count(uint64_t count, uint64_t limit, std::string_view things) {
  if (count <= limit) return;
  throw InputError(fmt::format("there are more {} than the limit of {}", things, limit));
}

void check_rank(size_t rank) {
  if (rank <= kMaxRank) return;
  throw InputError(fmt::format("a rank of {} is above the limit of {}", rank, kMaxRank));
}

void check_shape(const Sizes& shape) {
  check_rank(shape.size());
  uint64_t product = 1;
  for (const uint64_t size : shape) {
    require(size <= kMaxElements / product, "a tensor has more elements than the limit of 2^48");
    product *= std::max<uint64_t>(size, 1);
  }
}

uint64_t to_size(int64_t size) {
  if (size < 0) throw InputError(fmt::format("a size of {} is negative", size));
  return size;
}

Sizes to_sizes(std::span<const int64_t> sizes) {
  Sizes shape(sizes.size());
  std::ranges::transform(sizes, shape.begin(), to_size);
  check_shape(shape);
  return shape;
}

size_t axis_index(int64_t axis, size_t rank) {
  const auto axes = static_cast<int64_t>(rank);
  if (axis < -axes || axis >= axes) {
    throw InputError(fmt::format("a tensor of rank {} has no axis {}", rank, axis));
  }
  return axis < 0 ? axis + axes : axis;
}

void sort_nodes(std::vector<FileNode>& nodes) {
  const std::vector<std::vector<size_t>> needs = dependencies(nodes);
  std::vector<std::vector<size_t>> readers(nodes.size());
  std::vector<size_t> waiting(nodes.size());
  std::priority_queue<size_t, std::vector<size_t>, std::greater<>> ready;
  for (size_t i = 0; i < nodes.size(); ++i) {
    for (const size_t writer : needs[i]) readers[writer].push_back(i);
    waiting[i] = needs[i].size();
    if (waiting[i] == 0) ready.push(i);
  }
  std::vector<FileNode> sorted;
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

std::string node_label(const FileNode& node) {
  return fmt::format("node {} ({})", in_quotes(node.name), printable(node.op));
}

}  // namespace systole::onnx_reader
