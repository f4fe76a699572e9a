#pragma once

#include <gmock/gmock.h>

#include <random>

#include "sw/compiler/schedule.h"
#include "sw/io/array.h"
#include "sw/ir/seeding.h"
#include "tb/reference/interpreter.h"
#include "tests/sw/import/onnx/builder.h"

// What becomes of an imported model: its rows, and its values.
namespace systole::test {

using Rows = std::vector<std::string>;
using Reals = std::vector<double>;

inline Schedule schedule_of(Workload workload, DType dtype = DType::fp16) {
  seed_values(workload.graph, 1);
  return make_schedule(std::move(workload.graph), {dtype});
}

/// Each layer as "shape[, bias][, relu][ <- the layers that it reads]".
inline Rows rows(const Workload& workload, DType dtype = DType::fp16) {
  Rows all;
  for (const Layer& layer : schedule_of(workload, dtype).layers) {
    all.push_back(fmt::format("{}{}{}{}{}", describe(layer.shape), layer.bias ? ", bias" : "",
                              layer.relu ? ", relu" : "", layer.reads.empty() ? "" : " <- ",
                              fmt::join(std::set(layer.reads.begin(), layer.reads.end()), " ")));
  }
  return all;
}

inline uint64_t total_macs(const Workload& workload) {
  uint64_t macs = 0;
  for (const Node& node : workload.graph.nodes) macs += macs_of(node);
  return macs;
}

/// Of the first output.
inline Reals values_of(const Net& net, ImportOptions options = {}) {
  options.dtype = DType::fp16;
  Graph graph = net.read(options).graph;
  seed_values(graph, 1);
  return interpret(graph).front();
}

inline auto is_near(const Reals& wanted, double error = 1e-5) {
  return testing::Pointwise(testing::DoubleNear(error), wanted);
}

inline std::vector<float> random_reals(size_t count, uint32_t seed) {
  std::mt19937 random(seed);
  std::vector<float> values(count);
  for (float& value : values) value = static_cast<float>(random() % 4001) / 2000 - 1;
  return values;
}

inline std::string save_array(const std::filesystem::path& path, const Sizes& shape,
                              const Stored& values) {
  std::ofstream(path, std::ios::binary) << npy_header(values.encoding, shape)
                                        << std::string(values.bytes.begin(), values.bytes.end());
  return path;
}

template <typename Element>
Stored stored(Encoding encoding, const std::vector<Element>& values) {
  const auto* const bytes = reinterpret_cast<const uint8_t*>(values.data());
  return store(encoding, {bytes, bytes + sizeof(Element) * values.size()});
}

}  // namespace systole::test
