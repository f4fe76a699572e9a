#pragma once

#include <optional>
#include <vector>

#include "sw/compiler/operation.h"
#include "sw/ir/graph.h"

// Nodes as loop nests for the vector unit.

namespace systole {

/// An axis that several views go along together.
struct SharedAxis {
  uint64_t size;
  Sizes strides;  ///< One for each view.
};

/// Splits one dimension so that each view has one stride on each part; nothing if they split it in
/// ways that do not nest. No axes stands for a view that only repeats.
std::optional<std::vector<SharedAxis>> share_axes(const std::vector<Axes>& views, uint64_t size);

/// Joins the axes that continue each other in every view.
std::vector<SharedAxis> merged_axes(const std::vector<SharedAxis>& axes);

struct NodeLoop {
  Loop loop;
  std::vector<Sizes> strides;  ///< For each input, and then the output.
  Axis table;                  ///< Of a gather or scatter.
};

/// Of any node but a product; nothing if no one nest walks through all its views.
std::optional<NodeLoop> loop_of(const Node& node, const Graph& graph);

/// The same with its program. Each place begins at its view's offset, as if its tensor were at 0.
/// `tensors` gets the tensor of each of places_of().
VectorOperation lower_vector(const Node& node, const Graph& graph, std::vector<TensorId>& tensors);

/// In a tensor that lies at address 0.
Place place_of(const View& view, const Graph& graph);

/// That of a tensor on the device, or in which the host computes one of its own.
DType format_of(const Tensor& tensor);

}  // namespace systole
