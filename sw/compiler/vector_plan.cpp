#include "sw/compiler/vector_plan.h"

#include <algorithm>
#include <bit>

namespace systole {
namespace {

constexpr uint64_t kWordBytes = 4;
constexpr uint64_t kLineBytes = 64;
constexpr uint64_t kSlots = 3;
/// Nothing hides the first load and the last store, so a core should have this many pieces, unless
/// they would then be so small that their commands count.
constexpr uint64_t kPiecesACore = 16;
constexpr uint64_t kSmallPieceBytes = 8 * kKiB;

}  // namespace

Extent VectorPlan::part(const VectorOperation::Tensor& tensor, uint64_t piece) const {
  const auto start = [&](uint64_t index) {
    return std::min(tensor.bytes, round_up(scaled(tensor.bytes, index, pieces), grain_bytes));
  };
  return {tensor.address + start(piece), start(piece + 1) - start(piece)};
}

uint64_t VectorPlan::slot_bytes(const VectorOperation::Tensor& tensor) const {
  return tensor.on_chip ? 0 : round_up(ceil_div(tensor.bytes, pieces), grain_bytes);
}

uint64_t VectorPlan::results(const VectorShape& shape, uint64_t piece) const {
  const uint64_t all = ceil_div(shape.rows * shape.cols, sweeps);
  return scaled(all, piece + 1, pieces) - scaled(all, piece, pieces);
}

uint64_t least_vector_bytes(const VectorOperation& operation) {
  return 2 * kWordBytes * (operation.operands.size() + 1);
}

std::optional<VectorPlan> plan_vector(const VectorOperation& operation,
                                      const Capabilities& device) {
  uint64_t tensors = operation.result.on_chip ? 0 : 1;
  uint64_t bytes = tensors * operation.result.bytes;
  for (const VectorOperation::Tensor& operand : operation.operands) {
    if (operand.on_chip) continue;
    ++tensors;
    bytes = saturating_sum({bytes, operand.bytes});
  }
  const VectorShape& shape = operation.shape;
  VectorPlan plan{.pieces = ceil_div(shape.rows * shape.cols * shape.steps, kMostVectorSteps / 2),
                  .grain_bytes = kWordBytes};
  if (tensors == 0) return plan;

  // Rounding each tensor's piece up to the grain takes at most half of a slot.
  const uint64_t room_a_tensor = device.sram_bytes / (2 * tensors);
  if (device.sram_bytes < least_vector_bytes(operation)) return std::nullopt;
  plan.slots = std::min(kSlots, room_a_tensor / kWordBytes);
  plan.grain_bytes = std::min(kLineBytes, std::bit_floor(room_a_tensor / plan.slots));
  const auto pieces_to_fit = [&] {
    return ceil_div(bytes, device.sram_bytes / plan.slots - tensors * plan.grain_bytes);
  };

  uint64_t most_pieces = kHuge;
  if (shape.op == VectorOp::softmax || shape.op == VectorOp::norm) {
    most_pieces = shape.rows;
    while (plan.slots > 1 && pieces_to_fit() > shape.rows) --plan.slots;
    if (pieces_to_fit() > shape.rows) {
      plan.sweeps = 2;
      plan.slots = std::min(kSlots, room_a_tensor / plan.grain_bytes);
    }
  }
  const uint64_t wanted =
      std::min({kPiecesACore * device.cores, ceil_div(bytes, kSmallPieceBytes), most_pieces});
  plan.pieces = std::max({plan.pieces, wanted, pieces_to_fit()});
  plan.cores = std::min({device.cores, plan.pieces, most_pieces});
  plan.pieces = std::min(round_up(plan.pieces, plan.cores), std::max(plan.pieces, most_pieces));
  return plan;
}

}  // namespace systole
