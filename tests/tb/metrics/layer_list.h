#pragma once

#include <algorithm>

#include "sw/ir/builder.h"
#include "tb/run/run.h"
#include "tests/support/networks.h"

namespace systole::test {

/// A network of layers that are given by their sizes. What no layer reads is an output.
class LayerList {
 public:
  /// The first operands are the first elements of `made`, and the others are seeded.
  View add(const std::string& name, const Shape& shape, const std::vector<View>& made = {},
           const Tiling& tiling = {}) {
    builder_.label = {.name = name, .stands_alone = true, .tiling = tiling};
    for (const View& read : made) std::erase(unread_, read);
    const auto operand = [&](size_t i, const Sizes& sizes) {
      if (i < made.size()) return builder_.restride(made[i], 0, sizes, dense_strides(sizes));
      return builder_.add(
          {.shape = sizes, .origin = i == 0 ? Origin::input : Origin::weights, .values = Seeded()});
    };
    return unread_.emplace_back(build(shape, operand));
  }

  RunResult time_on(const DeviceConfig& device, RunOptions options = {}) const {
    GraphBuilder whole = builder_;
    for (const View& result : unread_) whole.output("y", result);
    options.simulation.timing_only = true;
    return run({bare_workload(whole.graph), device, options});
  }

 private:
  View build(const Shape& shape, const auto& operand) {
    if (const auto* vector = std::get_if<VectorShape>(&shape)) {
      const View x = operand(0, {vector->rows, vector->cols});
      if (vector->op == VectorOp::gelu) return builder_.apply(Function::gelu, {x});
      return builder_.apply_to_rows(
          Function::rms_norm, 1,
          {x, builder_.number(1), builder_.number(0), builder_.number(1e-5)});
    }
    if (const auto* conv = std::get_if<ConvShape>(&shape)) {
      const auto& [batch, height, width, channels, filters, groups] = *conv;
      const View images = operand(0, {batch, height.input, width.input, channels});
      return builder_.convolve(
          images, operand(1, {height.filter, width.filter, channels / groups, filters}), *conv);
    }
    const auto [m, n, k] = product_of(shape);
    const View a = operand(0, {groups_of(shape), m, k});
    return builder_.product(a, operand(1, {groups_of(shape), k, n}));
  }

  GraphBuilder builder_;
  std::vector<View> unread_;
};

inline RunResult time_layer(const DeviceConfig& device, const Shape& shape,
                            const RunOptions& options = {}, const Tiling& tiling = {}) {
  LayerList layers;
  layers.add("layer", shape, {}, tiling);
  return layers.time_on(device, options);
}

}  // namespace systole::test
