#pragma once

#include <string>
#include <vector>

#include "sw/ir/graph.h"

// What YAML networks and SCALE-Sim topologies have in common: they list layers by their sizes.

namespace systole {

inline constexpr size_t kMaxLayers = 50'000;

/// Where one operand of a layer comes from.
struct ListedSource {
  enum class Kind : uint8_t { input, weights, cache, layer };

  Kind kind = Kind::input;
  size_t layer = 0;
  /// The operand is a dense range of that layer's output, from this element on.
  uint64_t first_element = 0;

  static ListedSource from(size_t layer) { return {Kind::layer, layer}; }
};

struct ListedLayer {
  std::string name;
  Shape shape;  ///< With its batch, once it is added.
  bool bias = false;
  bool relu = false;
  bool relu6 = false;
  bool is_sparse = false;  ///< Its weights are 2:4.
  /// One for each of operand_matrices(), or fewer: see source().
  std::vector<ListedSource> sources;
  bool is_result = false;  ///< It is an output even if another layer reads it.
  Tiling tiling;
  uint64_t batch = 1;
  ConvShape pooled;  ///< A pool's image and window.
  Function pooling = Function::largest;

  /// Unless it is listed, a product's B is weights, and any other operand is an input.
  ListedSource source(size_t operand) const {
    if (operand < sources.size()) return sources[operand];
    using enum ListedSource::Kind;
    return {is_product(shape) && operand == 1 ? weights : input};
  }
};

/// Applies the batch, names the layer if the file did not, and checks it and kMaxLayers. Throws
/// InputError with the line.
void add_layer(std::vector<ListedLayer>& layers, ListedLayer layer, uint64_t batch, size_t line);
/// Where the file does not say what the last layer reads: its first operand becomes the output of
/// the layer before it, if that has its size.
void infer_source(std::vector<ListedLayer>& layers);

/// Supplies a meaning for each layer, and seeded tensors for the operands that no layer gives.
Graph graph_of(const std::vector<ListedLayer>& layers);

}  // namespace systole
