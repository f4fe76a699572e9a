#include "sw/compiler/attention_space.h"

#include <algorithm>

namespace systole {

uint64_t keys_in_a_slice(const AttentionOperation& operation, const AttentionPlan& plan) {
  return ceil_div(std::min(operation.shape.keys, kStepKeys), plan.holds_keys ? 1 : plan.slices);
}

uint64_t values_in_a_slice(const AttentionOperation& operation, const AttentionPlan& plan) {
  const uint64_t in_a_byte = is_packed(operation.values.dtype) ? 2 : 1;
  const uint64_t depth = operation.shape.value_depth;
  return std::min(round_up(ceil_div(depth, plan.slices), in_a_byte), depth);
}

uint64_t scales_offset(const AttentionOperation& operation, const Matrix& slice) {
  return round_up(slice.bytes(operation.arithmetic.dtype), kSumBytes);
}

uint64_t mask_bytes(const AttentionOperand& mask, const AttentionPlan& plan, uint64_t keys) {
  const uint64_t rows = (mask.head_stride() != 0 ? plan.heads : 1) *
                        (mask.row_stride != 0 ? plan.queries : 1) *
                        (mask.share_stride != 0 ? plan.shares : 1);
  return Matrix{rows, mask.has_cols ? keys : 1}.bytes(mask.dtype);
}

AttentionSpace::AttentionSpace(const AttentionOperation& operation, const AttentionPlan& plan,
                               const Capabilities& device, AttentionPhase phase)
    : operation_(operation), plan_(plan), device_(device), row_bytes_(plan.cols() * kSumBytes) {
  const AttentionShape& shape = operation.shape;
  const uint64_t partial_bytes = (shape.value_depth + kStatisticsRows) * row_bytes_;
  if (phase == AttentionPhase::tasks) {
    add_steps();
    if (plan.spreads_segments) {
      add(Held::results, plan.block_slots, partial_bytes);
      return;
    }
  } else {
    add(Held::partials, 1, plan.combined_at_once * partial_bytes);
  }
  if (shape.keys > kSegmentKeys) {
    add(Held::whole_sums, 1, (shape.value_depth + 1) * row_bytes_);
    add(Held::whole_tops, 1, (plan.combined_at_once + 1) * row_bytes_);
    add(Held::weights, 2, plan.combined_at_once * row_bytes_);
  }
  if (operation.sinks) add(Held::sinks, 1, mask_bytes(*operation.sinks, plan, 1));
  if (operation.result_factors)
    add(Held::result_factors, plan.block_slots, mask_bytes(*operation.result_factors, plan, 1));
  add(Held::norms, 1, row_bytes_);
  add(Held::results, plan.block_slots,
      Matrix{plan.cols(), shape.value_depth}.bytes(operation.result.dtype));
}

void AttentionSpace::add_steps() {
  const AttentionShape& shape = operation_.shape;
  const DType dtype = operation_.arithmetic.dtype;
  const uint64_t keys = std::min(shape.keys, kStepKeys);
  const uint64_t steps = plan_.is_pipelined ? 2 : 1;
  const Matrix key_slice{keys_in_a_slice(operation_, plan_), plan_.heads * shape.depth};
  const Matrix value_slice{values_in_a_slice(operation_, plan_), plan_.heads * keys};
  uint64_t key_bytes = key_slice.bytes(dtype);
  uint64_t value_bytes = value_slice.bytes(dtype);
  if (const auto& scales = operation_.key_scales) {
    key_bytes = scales_offset(operation_, key_slice) +
                Matrix{key_slice.rows, key_slice.cols / operation_.key_group}.bytes(scales->dtype);
  }
  if (const auto& scales = operation_.value_scales; scales && !plan_.holds_keys) {
    const uint64_t group = operation_.value_group;  // A slice may begin anywhere in one.
    const uint64_t groups =
        std::min(ceil_div(value_slice.rows - 1, group) + 1, shape.value_depth / group);
    value_bytes = scales_offset(operation_, value_slice) +
                  Matrix{groups, value_slice.cols}.bytes(scales->dtype);
  }
  add(Held::operands, plan_.operand_slots,
      plan_.holds_keys ? value_bytes : std::max(key_bytes, value_bytes));
  if (plan_.holds_keys)
    add(Held::keys, std::max(steps, plan_.operand_slots / plan_.slices), key_bytes);
  add(Held::queries, plan_.block_slots, Matrix{shape.depth, plan_.cols()}.bytes(dtype));
  add(Held::scores, steps, keys * row_bytes_);
  add(Held::step_sums, 1, (shape.value_depth + 1) * row_bytes_);
  add(Held::powers, steps, Matrix{keys, plan_.cols()}.bytes(dtype));
  add(Held::tops, 2, row_bytes_);
  if (shape.keys > kStepKeys) {
    add(Held::segment_sums, 1, (shape.value_depth + 1) * row_bytes_);
    add(Held::factors, steps, row_bytes_);
  }
  if (operation_.cap != 0 || operation_.score_factors) add(Held::softened, 1, keys * row_bytes_);
  if (operation_.score_factors)
    add(Held::score_factors, plan_.block_slots, mask_bytes(*operation_.score_factors, plan_, 1));
  // Loads keep their order, so masks must come as far ahead as keys do.
  const uint64_t masks = steps + plan_.operand_slots / (2 * plan_.slices + 1);
  if (operation_.keep) add(Held::keep, masks, mask_bytes(*operation_.keep, plan_, keys));
  if (operation_.bias) add(Held::bias, masks, mask_bytes(*operation_.bias, plan_, keys));
  if (shape.visible_pairs() < shape.queries * shape.keys) {
    add(Held::shown, 1, keys * plan_.cols());
    add(Held::ramp, 1, row_bytes(DType::fp16, keys + plan_.queries));
  }
}

/// The engine's sums must lie in the accumulator space, if there is one, and the vector unit's may.
void AttentionSpace::add(Held held, uint64_t slots, uint64_t bytes) {
  bytes = round_up(bytes, kSumBytes);
  const bool is_engines = held == Held::scores || held == Held::step_sums;
  const bool is_wide =
      held == Held::segment_sums || held == Held::whole_sums || held == Held::softened;
  const bool in_acc = (is_engines && device_.acc_bytes > 0) ||
                      (is_wide && needed_.acc_bytes + slots * bytes <= plan_.acc_bytes);
  rings_[static_cast<size_t>(held)] = {slots, bytes, in_acc};
  (in_acc ? needed_.acc_bytes : needed_.sram_bytes) += slots * bytes;
}

AttentionSlots::AttentionSlots(CoreStream& core, const AttentionOperation& operation,
                               const AttentionPlan& plan, AttentionPhase phase)
    : acc_(core.workspace_in({core.device().sram_bytes, core.device().acc_bytes})) {
  Workspace& sram = core.begin_layer(plan.workspace, operation.result.place.in_memory());
  const AttentionSpace space(operation, plan, core.device(), phase);
  std::ranges::transform(space.rings(), rings_.begin(), [&](const AttentionSpace::Ring& needed) {
    return &(needed.in_acc ? acc_ : sram).take(needed.slots, needed.bytes);
  });
}

Slot& AttentionSlots::next(Held held) {
  const size_t count = ring(held).slots().size();
  return ring(held).first(count)[turns_[static_cast<size_t>(held)]++ % count];
}

}  // namespace systole
