#pragma once

#include <span>
#include <utility>
#include <vector>

#include "sw/compiler/passes/uses.h"
#include "sw/runtime/host_nodes.h"

namespace systole {

/// Makes the device's tensors one by one, and holds the host's own only while they are needed.
class Preparer {
 public:
  explicit Preparer(const Schedule& schedule);

  /// Ask for a tensor's pieces in order. The bytes stay until the next call.
  std::span<uint8_t> piece_of(TensorId tensor, uint64_t offset, uint64_t bytes);
  /// How many values it has clipped since it was last asked.
  uint64_t take_clipped() { return std::exchange(host_.clipped, 0); }

 private:
  /// What the tensor is a plain conversion of, if it is one. That is never held whole.
  const View* converted_from(TensorId tensor) const;
  void make_whole(TensorId tensor);
  /// Those that have not yet run, in order.
  std::vector<size_t> take_nodes_behind(TensorId tensor);

  const Graph& graph_;
  const std::vector<Node>& nodes_;
  std::vector<Uses> uses_;  ///< Of the nodes that have not yet run.
  HostNodes host_;
  std::vector<uint8_t> buffer_;
};

}  // namespace systole
