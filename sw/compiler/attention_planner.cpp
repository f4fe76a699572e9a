#include "sw/compiler/attention_planner.h"

#include <fmt/core.h>

#include <algorithm>
#include <optional>
#include <utility>

#include "sc_models/base/error.h"
#include "sw/compiler/attention_space.h"

namespace systole {
namespace {

/// Of a block. FP16 still counts its queries and a step's keys exactly.
constexpr uint64_t kMostBlockCols = 1024;
constexpr uint64_t kMostOperandSlots = 8;

/// Packed keys that end within a byte cannot lie side by side.
uint64_t most_heads_in_a_block(const AttentionOperation& operation) {
  const bool is_ragged = is_packed(operation.keys.dtype) && operation.shape.depth % 2 != 0;
  return is_ragged ? 1 : operation.heads_abreast();
}

/// With single slots, the smallest first. A block takes all the queries that share keys before it
/// takes more positions, and all of those before more heads.
std::vector<AttentionPlan> blocks_to_try(const AttentionOperation& operation,
                                         const Tiling& pinned) {
  const AttentionShape& shape = operation.shape;
  std::vector<uint64_t> rows = rungs_up_to(shape.sharing);
  rows.pop_back();
  for (const uint64_t queries : rungs_up_to(shape.queries)) rows.push_back(queries * shape.sharing);
  if (pinned.m) rows = {std::min({*pinned.m, rows.back(), kMostBlockCols})};

  const uint64_t most_heads = most_heads_in_a_block(operation);
  std::vector<AttentionPlan> plans;
  for (const uint64_t m : rows) {
    if (m > kMostBlockCols) break;
    std::vector<uint64_t> heads =
        rungs_up_to(m == rows.back() ? std::min(most_heads, kMostBlockCols / m) : 1);
    if (pinned.groups) heads = {std::min(*pinned.groups, most_heads)};
    const uint64_t shares = std::min(m, shape.sharing);
    for (const uint64_t count : heads)
      plans.push_back({.heads = count, .queries = m / shares, .shares = shares});
  }
  return plans;
}

class AttentionSearch {
 public:
  AttentionSearch(const AttentionOperation& operation, const Capabilities& device)
      : operation_(operation), device_(device) {}

  /// The best way to run blocks of that size.
  std::optional<RatedAttention> best_for(AttentionPlan plan) {
    best_.reset();
    plan.acc_bytes = device_.acc_bytes;
    try_spreads(plan);
    plan.holds_keys = true;
    if (has_values_in_keys(operation_)) try_spreads(plan);
    return best_;
  }

 private:
  bool fits(const AttentionPlan& plan, AttentionPhase phase) const {
    return AttentionSpace(operation_, plan, device_, phase).needed().fits(device_);
  }

  /// Gives the plan the most of something that fits. False if not even 1 does.
  bool fit(AttentionPlan& plan, uint64_t AttentionPlan::*count, uint64_t most,
           AttentionPhase phase) const {
    for (plan.*count = most; plan.*count > 0; plan.*count -= ceil_div(plan.*count, 8)) {
      if (fits(plan, phase)) return true;
    }
    return false;
  }

  void try_spreads(AttentionPlan plan) {
    try_slices(plan);
    plan.spreads_segments = true;
    if (device_.cores > 1 && operation_.partials.bytes > 0) try_slices(plan);
  }

  /// Finer slices serve only to make room.
  void try_slices(AttentionPlan plan) {
    plan.cores = std::min(device_.cores, AttentionTasks(operation_, plan, device_).count());
    const uint64_t finest = std::max(kStepKeys, operation_.shape.value_depth);
    for (plan.slices = 1; plan.slices < 2 * finest; plan.slices *= 2) {
      if (fits(plan, AttentionPhase::tasks) && try_slots(plan)) return;
    }
  }

  /// True if it has all the slots that it can use.
  bool try_slots(AttentionPlan plan) {
    const AttentionCost cost(operation_, plan, device_);
    const uint64_t segments = AttentionTasks(operation_, plan, device_).segments().count;
    for (const auto& [is_pipelined, block_slots] : {std::pair(true, 2U), {true, 1U}, {false, 1U}}) {
      plan.is_pipelined = is_pipelined;
      plan.block_slots = block_slots;
      if (!fit(plan, &AttentionPlan::operand_slots, kMostOperandSlots, AttentionPhase::tasks) ||
          (plan.spreads_segments &&
           !fit(plan, &AttentionPlan::combined_at_once, segments, AttentionPhase::combining)))
        continue;
      const Estimate estimate = cost.estimate(plan);
      if (!best_ || estimate.cost < best_->estimate.cost) best_ = {plan, estimate};
      if (is_pipelined && plan.operand_slots == kMostOperandSlots) return true;
    }
    return false;
  }

  const AttentionOperation& operation_;
  const Capabilities& device_;
  std::optional<RatedAttention> best_;
};

}  // namespace

void require_a_plan(const AttentionOperation& operation, const Capabilities& device,
                    const Tiling& pinned) {
  validate(operation.shape);
  require_arithmetic(operation.arithmetic, device);
  AttentionPlan least = blocks_to_try(operation, pinned).front();
  least.acc_bytes = device.acc_bytes;
  least.slices = std::max(kStepKeys, operation.shape.value_depth);
  const Space needed = AttentionSpace(operation, least, device, AttentionPhase::tasks).needed();
  if (needed.fits(device)) return;
  refuse_for_space(
      needed, device,
      pinned == Tiling() ? "the attention of one query" : "the tiling " + describe(pinned));
}

std::vector<RatedAttention> rank_plans(const AttentionOperation& operation,
                                       const Capabilities& device, const Tiling& pinned) {
  AttentionSearch search(operation, device);
  std::vector<RatedAttention> plans;
  for (AttentionPlan plan : blocks_to_try(operation, pinned)) {
    for (const bool swap : {false, true}) {
      if (swap != pinned.swap.value_or(swap)) continue;
      plan.swap = swap;
      if (const std::optional<RatedAttention> best = search.best_for(plan)) plans.push_back(*best);
    }
  }
  std::ranges::stable_sort(plans, {},
                           [](const RatedAttention& rated) { return rated.estimate.cost; });
  return plans;
}

std::string key_of(const AttentionOperation& operation) {
  const auto [begin, end] = operation.shape.diagonals();
  const auto [unit, dtype, float_sums, is_sparse] = operation.arithmetic;
  std::string key = fmt::format("{};{} {} {} {} {} {}{}{}{}", describe(operation.shape), begin, end,
                                operation.heads_abreast(), operation.cap != 0,
                                operation.partials.bytes, unit == Unit::mma, float_sums,
                                operation.keep.has_value(), operation.bias.has_value());
  key += fmt::format(";{} {}", operation.key_group, operation.value_group);
  if (has_values_in_keys(operation)) key += ";latent";
  for (const AttentionOperand* operand : operands_in(operation)) {
    key +=
        fmt::format(";{} {} {} {} {} {} {}", info(operand->dtype).name,
                    operand->place.is_in_srams(), operand->place.is_scratch, operand->head_stride(),
                    operand->share_stride, operand->row_stride, operand->has_cols);
  }
  return key;
}

}  // namespace systole
