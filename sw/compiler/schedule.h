#pragma once

#include <map>
#include <string>
#include <vector>

#include "sw/compiler/precision.h"
#include "sw/ir/graph.h"

// The half of the compiler that knows no device.

namespace systole {

/// A node that the device runs, as reports show it.
struct Layer {
  std::string name;
  Shape shape;
  bool bias = false;
  bool relu = false;
  std::vector<size_t> reads;          ///< The earlier layers whose outputs it reads.
  uint64_t step = 0;                  ///< That of its node's label.
  std::optional<OperandTypes> types;  ///< Of a product, a convolution or attention.
  bool is_sparse = false;
};

/// A graph after the passes. Each tensor that `graph.nodes` or `graph.outputs` use lies on the
/// device and has its format, and descriptors express each of their views.
struct Schedule {
  Graph graph;
  /// What the host does beforehand, in order: it folds constants, and copies weights, inputs and
  /// state into the tensors that lie on the device. Its own tensors have no format.
  std::vector<Node> preparation;
  std::vector<Layer> layers;              ///< One for each of `graph.nodes`.
  std::map<std::string, uint64_t> fused;  ///< The types of the nodes that lost their own row.
};

/// The largest size of each of a layer's inputs, as sample inputs gave them, by the layer's key.
using Calibration = std::map<std::string, std::vector<double>>;
/// For each node, one that is the same at any batch or length, and in each step of a generation.
std::vector<std::string> calibration_keys(const Graph& graph);

/// The passes that know no types: it folds and fuses. Calibration measures these nodes.
Schedule simplify(Graph graph);

/// Simplifies, quantises, chooses formats and layouts, and adds the copies that those need. It
/// reads no weights, and seeded values and calibration change only scales. Throws InputError,
/// naming the layer.
Schedule make_schedule(Graph graph, const Precision& precision,
                       const Calibration& calibration = {});

}  // namespace systole
