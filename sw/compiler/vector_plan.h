#pragma once

#include <optional>

#include "sw/compiler/plan.h"

namespace systole {

/// How a layer streams through the vector units: in pieces, each with the same share of every
/// tensor. The unit reaches a tensor that is on the chip directly, and the others through slots.
struct VectorPlan {
  uint64_t pieces = 1;
  uint64_t cores = 1;
  uint64_t slots = 1;
  /// 2 where a row of a softmax or a norm does not fit, and is read once more for its statistics.
  uint64_t sweeps = 1;
  uint64_t grain_bytes = 1;  ///< Pieces begin at multiples of this.
  std::optional<Extent> workspace;

  /// One piece of a tensor.
  Extent part(const VectorOperation::Tensor& tensor, uint64_t piece) const;
  /// What a slot must have for any piece of a tensor; 0 for one that is on the chip.
  uint64_t slot_bytes(const VectorOperation::Tensor& tensor) const;
  /// The results that a piece works on, shared out over the sweeps.
  uint64_t results(const VectorShape& shape, uint64_t piece) const;
};

uint64_t least_vector_bytes(const VectorOperation& operation);
/// Nothing if the SRAM is smaller than that.
std::optional<VectorPlan> plan_vector(const VectorOperation& operation, const Capabilities& device);

}  // namespace systole
