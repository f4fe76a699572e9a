#pragma once

#include <map>
#include <vector>

#include "sc_models/numerics/vector_kernel.h"
#include "sw/compiler/operation.h"
#include "sw/ir/graph.h"

namespace systole {

/// Runs expressions and gathers on the host, with the vector unit's own kernel.
class HostNodes {
 public:
  /// It adds tensors of its own to its copy of them.
  explicit HostNodes(const std::vector<Tensor>& tensors) : graph_{tensors} {}

  /// The elements of each tensor that a node has written, in its format_of().
  std::map<TensorId, std::vector<uint8_t>> written;
  uint64_t clipped = 0;  ///< Of all the values that nodes have written.

  /// Throws InputError, naming the node, for an index outside its table.
  void run(const Node& node);

  /// The elements of a view, dense and row-major, in a format and scale. They take the
  /// memory of `buffer`.
  std::vector<uint8_t> read(View view, DType format, float scale = 1,
                            std::vector<uint8_t> buffer = {});

 private:
  void gather(const Node& node);
  void evaluate(const Node& node);
  /// `offsets` has the first element in each of `tensors`, whose last is the result.
  void run_box(const VectorOperation& operation, const std::vector<TensorId>& tensors,
               const Sizes& offsets, const Sizes& sizes);

  Graph graph_;
  VectorKernel kernel_;
  std::array<std::vector<uint8_t>, kMostVectorOperands> scratch_;
};

}  // namespace systole
