#pragma once

#include <string>
#include <vector>

#include "sw/ir/builder.h"
#include "tb/metrics/figures.h"
#include "tb/run/run.h"

// Small networks of products with seeded values, and short ways to run them.
namespace systole::test {

inline View seeded(GraphBuilder& builder, const Sizes& shape, Origin origin = Origin::weights) {
  return builder.add({.name = "t" + std::to_string(builder.graph.tensors.size()),
                      .shape = shape,
                      .origin = origin,
                      .values = Seeded()});
}

struct ProductLayer {
  std::string name;
  Shape shape;  ///< A GEMM or a convolution.
  bool bias = false;
  bool relu = false;
  Tiling tiling;
};

/// With weights of its own. Without `from`, it has an input of its own too.
inline View add_layer(GraphBuilder& builder, const ProductLayer& layer,
                      const std::optional<View>& from = {}) {
  builder.label = {.name = layer.name, .stands_alone = true, .tiling = layer.tiling};
  const auto input = [&](const Sizes& shape) {
    return from ? GraphBuilder::reshape(*from, shape) : seeded(builder, shape, Origin::input);
  };
  std::optional<View> bias;
  if (layer.bias) bias = seeded(builder, {output_matrix(layer.shape).cols});
  if (const auto* gemm = std::get_if<GemmShape>(&layer.shape)) {
    const View a = input({gemm->m, gemm->k});
    return builder.product(a, seeded(builder, {gemm->k, gemm->n}), {.relu = layer.relu}, bias);
  }
  const auto& conv = std::get<ConvShape>(layer.shape);
  const View images = input({conv.batch, conv.height.input, conv.width.input, conv.channels});
  const View filters = seeded(
      builder, {conv.height.filter, conv.width.filter, conv.channels / conv.groups, conv.filters});
  return builder.convolve(images, filters, conv, {.relu = layer.relu}, bias);
}

/// As a SCALE-Sim topology: all its tensors lie in the run's type, and no scales move.
inline Workload bare_workload(Graph graph) {
  for (Output& output : graph.outputs) output.is_cut = true;
  return {.name = "network", .graph = std::move(graph), .is_bare = true};
}

inline Workload ending_in(GraphBuilder& builder, const View& output) {
  builder.output("y", output);
  return bare_workload(builder.graph);
}

/// No layer reads another.
inline Workload side_by_side(const std::vector<ProductLayer>& layers) {
  GraphBuilder builder;
  for (const ProductLayer& layer : layers)
    builder.output("y" + std::to_string(builder.graph.nodes.size()), add_layer(builder, layer));
  return bare_workload(builder.graph);
}

/// Each layer reads the one before.
inline Workload chain(const std::vector<Shape>& shapes, bool relu = false) {
  GraphBuilder builder;
  std::optional<View> last;
  for (const Shape& shape : shapes) {
    const std::string name = "layer" + std::to_string(builder.graph.nodes.size());
    last = add_layer(builder, {name, shape, false, relu}, last);
  }
  return ending_in(builder, *last);
}

/// A chain of products that share their square weights.
inline Workload steps_with_one_matrix(int steps, uint64_t rows, uint64_t size) {
  GraphBuilder builder;
  const View weights = seeded(builder, {size, size});
  View x = seeded(builder, {rows, size}, Origin::input);
  for (int step = 0; step < steps; ++step) {
    builder.label.name = "step" + std::to_string(step);
    x = builder.product(x, weights);
  }
  return ending_in(builder, x);
}

inline RunResult run_gemm(const DeviceConfig& device, const GemmRequest& request,
                          const RunOptions& options) {
  return run({request, device, options});
}

inline RunResult run_workload(const DeviceConfig& device, const Workload& workload,
                              const RunOptions& options) {
  return run({workload, device, options});
}

inline SimulationOptions timing_only() { return {.timing_only = true}; }

inline Counters total_of(const RunResult& result) { return total_figures(result).counters; }

/// Of all outputs, in order.
inline std::vector<uint8_t> output_bytes(const RunResult& result) {
  std::vector<uint8_t> bytes;
  for (const OutputValues& output : result.outputs)
    bytes.insert(bytes.end(), output.elements.bytes.begin(), output.elements.bytes.end());
  return bytes;
}

}  // namespace systole::test
