#pragma once

#include <fmt/core.h>

#include <string>

#include "sw/compiler/schedule.h"
#include "sw/import/import.h"
#include "sw/ir/seeding.h"

namespace systole::test {

/// The rows that the user sees.
inline std::vector<Layer> layers_of(Workload workload) {
  seed_values(workload.graph, 1);
  return make_schedule(std::move(workload.graph), {DType::fp16}).layers;
}

inline uint64_t macs_in(const Workload& workload) {
  uint64_t macs = 0;
  for (const Node& node : workload.graph.nodes) macs += macs_of(node);
  return macs;
}

/// A line for each row whose name starts with `prefix`: its shape, and the rows that it reads.
inline std::string listing(const Workload& workload, std::string_view prefix = "") {
  const std::vector<Layer> layers = layers_of(workload);
  std::string text = "\n";
  for (const Layer& layer : layers) {
    if (!layer.name.starts_with(prefix)) continue;
    text +=
        fmt::format("{}: {}{}{}{}", layer.name, describe(layer.shape), layer.bias ? " bias" : "",
                    layer.relu ? " relu" : "", layer.reads.empty() ? "" : " <-");
    for (const size_t read : layer.reads) text += ' ' + layers[read].name;
    text += '\n';
  }
  return text;
}

}  // namespace systole::test
