#include "sw/compiler/attention_cost.h"

#include <cmath>

#include "sw/compiler/attention_space.h"
#include "sw/compiler/dma_cost.h"

namespace systole {
namespace {

/// Blocks of queries that stand for all.
constexpr uint64_t kSampledBlocks = 16;
/// For a step and for a task, with their programs, beside those of slices and masks.
constexpr double kStepCommands = 10;
constexpr double kTaskCommands = 4;
/// A core fetches so many descriptors in one trip to the memory.
constexpr double kFetchedCommands = 16;
/// The command processor takes about so long over each.
constexpr double kCheckCycles = 12;
/// DRAM opens rows no faster than it could move this share of each.
constexpr uint64_t kRowShare = 8;

// Among plans that take about as long, prefer less traffic and fewer commands, as for products.
constexpr double kCostOfTraffic = 0.03;
constexpr double kCostOfCommand = 2;
/// What does not limit a task still delays it now and then.
constexpr double kCostOfWork = 0.02;

}  // namespace

AttentionCost::AttentionCost(const AttentionOperation& operation, const AttentionPlan& plan,
                             const Capabilities& device)
    : operation_(operation),
      plan_(plan),
      device_(device),
      latency_(real(device.memory_latency_cycles)) {
  const AttentionTasks tasks(operation, plan, device);
  measure_tasks(tasks);
  count_products();
  vector_ = vector_cycles();
  const double masks = (operation.keep ? 1 : 0) + (operation.bias ? 1 : 0);
  commands_ =
      kTaskCommands + steps_ * (kStepCommands + masks + 4 * real(plan.slices) + scale_loads());
  count_traffic(tasks);
}

/// In a step.
double AttentionCost::scale_loads() const {
  uint64_t loads = operation_.key_scales ? plan_.slices : 0;
  if (operation_.value_scales && !plan_.holds_keys) {
    const uint64_t groups = operation_.shape.value_depth / operation_.value_group;
    loads += std::max(plan_.slices, plan_.heads > 1 ? groups : 1);
  }
  return real(loads);
}

void AttentionCost::measure_tasks(const AttentionTasks& tasks) {
  const uint64_t queries = operation_.shape.queries;
  const uint64_t blocks = ceil_div(queries, plan_.queries);
  const uint64_t samples = std::min(blocks, kSampledBlocks);
  double most_keys = 0;
  for (uint64_t i = 0; i < samples; ++i) {
    const uint64_t first = (2 * i + 1) * blocks / (2 * samples) * plan_.queries;
    const IndexRange keys = tasks.keys_for({first, std::min(plan_.queries, queries - first)});
    keys_ += real(keys.count) / real(samples);
    steps_ += real(pieces_in(keys, kStepKeys).count) / real(samples);
    most_keys = std::max(most_keys, real(keys.count));
  }
  blocks_ = real(tasks.blocks());
  segments_ = real(tasks.segments().count);
  if (plan_.spreads_segments) {
    keys_ /= segments_;
    steps_ = std::max(steps_ / segments_, 1.0);
    most_keys = std::min(most_keys, real(kSegmentKeys));
  }
  // Short tasks fill the gaps that long ones leave.
  const double each = real(tasks.count()) / real(plan_.cores);
  const double longest = most_keys / keys_;
  waves_ = std::max(each + (std::ceil(each) - each) / (longest * longest), longest);
}

uint64_t AttentionCost::keys_in_a_step() const {
  return std::max<uint64_t>(static_cast<uint64_t>(std::llround(keys_ / steps_)), 1);
}

AttentionCost::Product AttentionCost::product(uint64_t m, uint64_t k, uint64_t group_run) const {
  const uint64_t n = plan_.queries * plan_.shares;
  const Operation heads{.shape = BatchedGemmShape{plan_.heads, {m, n, k}},
                        .dtype = operation_.arithmetic.dtype,
                        .unit = operation_.arithmetic.unit};
  Plan plan{.block = {plan_.heads, m, n, k}, .swap = plan_.swap};
  if (group_run != k && heads.unit == Unit::array && !is_streamed(heads, device_))
    plan.tile_groups =
        std::clamp<uint64_t>(tile_of(heads, device_, plan.swap).n / n, 1, plan_.heads);
  const EngineCost cost(heads, device_, plan, group_run);
  return {cost.block_cycles() / real(plan_.heads), cost.stage_cycles(), cost.latency_cycles()};
}

void AttentionCost::count_products() {
  const AttentionShape& shape = operation_.shape;
  const uint64_t keys = keys_in_a_step();
  const uint64_t key_slice = std::min(keys_in_a_slice(operation_, plan_), keys);
  const uint64_t value_slice = values_in_a_slice(operation_, plan_);
  const Product scores = product(key_slice, shape.depth, shape.depth);
  const Product sums = product(value_slice, keys, 1);
  engine_ = steps_ * real(plan_.heads) *
            (real(keys) / real(key_slice) * scores.cycles +
             real(shape.value_depth) / real(value_slice) * sums.cycles);
  engine_latency_ = scores.latency_cycles;
  stages_ = steps_ * (scores.stage_cycles + sums.stage_cycles);
}

double AttentionCost::vector_cycles() const {
  const VectorConfig unit = device_.vector();
  const double each_score = std::max(unit.softmax_cycles, 3U) + (operation_.bias ? 2 : 0) +
                            (operation_.score_factors ? 1 : 0) +
                            (operation_.cap != 0 ? unit.activation_cycles : 0);
  // A step scales the sums and adds its own; so does a segment, and the task's end divides them.
  const double each_sum = 2 * steps_ - 1 + 2 * std::floor(keys_ / real(kSegmentKeys + 1));
  const double scores = keys_ * real(plan_.cols());
  const double sums = each_sum * real((operation_.shape.value_depth + 1) * plan_.cols());
  const double cycles =
      (scores * each_score + sums) / unit.lanes + steps_ * kStepCommands / 2 * (1 + kStartCycles);
  if (device_.engine_bytes_per_cycle == 0) return cycles;
  return std::max(cycles,
                  (3 * scores + 2 * sums) * kSumBytes / real(device_.engine_bytes_per_cycle));
}

/// Without a length, the runs are long.
AttentionCost::Traffic AttentionCost::traffic(double bytes, const Place& place, uint64_t run_bytes,
                                              uint64_t pitch_bytes) const {
  const double steps =
      run_bytes == 0 ? bytes / real(device_.dma_bytes_per_cycle)
                     : copying_cycles(device_, {bytes / real(run_bytes), run_bytes, pitch_bytes});
  if (place.on_chip) return {steps, 0};
  const double shared_width = real(device_.shared_bytes_per_cycle) / real(plan_.cores);
  const double bus = std::max(steps, shared_width > 0 ? bytes / shared_width : 0);
  if (device_.memory_bytes_per_megacycle == 0 || place.is_in_srams() || place.is_scratch)
    return {bus, 0};
  double moved = bytes;
  if (pitch_bytes > run_bytes) {
    const uint64_t in_rows = std::min(pitch_bytes, device_.memory_page_bytes) / kRowShare;
    const uint64_t in_lines = round_up(run_bytes, device_.memory_line_bytes);
    moved *= real(std::min(std::max(in_rows, in_lines), pitch_bytes)) / real(run_bytes);
  }
  return {bus, moved * real(plan_.cores) / (real(device_.memory_bytes_per_megacycle) / 1e6)};
}

AttentionCost::Traffic AttentionCost::traffic_of_keys(const AttentionOperand& operand,
                                                      uint64_t depth, uint64_t slice) const {
  const uint64_t run = operand.head_stride() == slice ? plan_.heads * slice : slice;
  return traffic(keys_ * real(row_bytes(operand.dtype, plan_.heads * depth)), operand.place,
                 row_bytes(operand.dtype, run), row_bytes(operand.dtype, operand.row_stride));
}

AttentionCost::Traffic AttentionCost::traffic_of_scales(
    const std::optional<AttentionOperand>& scales, uint64_t depth, uint64_t group) const {
  if (!scales) return {};
  return traffic(keys_ * real(row_bytes(scales->dtype, plan_.heads * depth / group)),
                 scales->place);
}

void AttentionCost::count_traffic(const AttentionTasks& tasks) {
  const AttentionShape& shape = operation_.shape;
  AttentionOperand values = operation_.values;
  values.place.on_chip |= plan_.holds_keys;
  Traffic of_values =
      traffic_of_keys(values, shape.value_depth, values_in_a_slice(operation_, plan_));
  const uint64_t rows_a_step = plan_.heads * keys_in_a_step();
  of_values.bus =
      std::max(of_values.bus, steps_ * turning_cycles(device_, rows_a_step, shape.value_depth));
  operands_ = traffic_of_keys(operation_.keys, shape.depth, shape.depth) +
              traffic_of_scales(operation_.key_scales, shape.depth, operation_.key_group);
  if (plan_.holds_keys) {
    copies_ = of_values.bus;
  } else {
    operands_ =
        operands_ + of_values +
        traffic_of_scales(operation_.value_scales, shape.value_depth, operation_.value_group);
  }
  // An L2 gives a head's keys to the cores that work on it together, or keeps them for later.
  const uint64_t head_bytes =
      Matrix{plan_.heads * shape.keys, shape.depth + shape.value_depth}.bytes(
          operation_.keys.dtype);
  if (device_.l2_bytes > 0) {
    const uint64_t readers = 2 * head_bytes <= device_.l2_bytes ? kHuge : plan_.cores;
    operands_.memory /= real(std::min(readers, tasks.blocks_a_head()));
  }
  for (const std::optional<AttentionOperand>* mask : {&operation_.keep, &operation_.bias}) {
    if (!*mask) continue;
    const double bytes = real(mask_bytes(**mask, plan_, kStepKeys)) * keys_ / real(kStepKeys);
    operands_ = operands_ + traffic(bytes, (*mask)->place);
  }
  const auto block_of = [&](const AttentionOperand& operand, uint64_t depth) {
    return traffic(real(Matrix{plan_.cols(), depth}.bytes(operand.dtype)), operand.place);
  };
  queries_ = block_of(operation_.queries, shape.depth);
  results_ = plan_.spreads_segments ? block_of({}, shape.value_depth + kStatisticsRows)
                                    : block_of(operation_.result, shape.value_depth);
  descriptors_ = traffic(commands_ * kDescriptorBytes, {});
}

double AttentionCost::combining_cycles(const AttentionPlan& plan) const {
  const double sums = real((operation_.shape.value_depth + 1) * plan.cols());
  const double batches = std::ceil(segments_ / real(plan.combined_at_once));
  const double each_segment = std::max(results_.bus + 3 * sums / real(device_.vector_lanes),
                                       2 * latency_ / kFetchedCommands);
  return latency_ +
         std::ceil(blocks_ / real(plan.cores)) * (batches * latency_ + segments_ * each_segment) +
         waves_ * results_.memory;
}

Estimate AttentionCost::estimate(const AttentionPlan& plan) const {
  const double fill = steps_ * engine_latency_;
  const double in_turn = engine_ + vector_ + 2 * fill + stages_;
  const double work = plan.is_pipelined ? std::max({engine_, vector_, in_turn / 2}) : in_turn;
  const Traffic loads = operands_ + queries_;
  const double memory = (loads + results_ + descriptors_).memory;
  // A slot is loaded, and then waits for the engine to finish with it.
  const double slices = (plan.holds_keys ? 1 : 2) * steps_ * real(plan.slices);
  const double round_trips = (slices * (latency_ + kLoadWayCycles) + operands_.cycles() + work +
                              real(plan.slices) * stages_) /
                             real(plan.operand_slots);
  double task = std::max({work, loads.bus + copies_, results_.bus, memory, round_trips,
                          commands_ * std::max(latency_ / kFetchedCommands, kCheckCycles)});
  if (plan.block_slots == 1) {
    const double waits = latency_ + std::max(queries_.cycles(), results_.cycles());
    task += std::max(waits - (plan.is_pipelined ? work / steps_ / 2 : 0), 0.0);
  }

  // Nothing hides the way of the first step through the units, or the last results.
  const double tail = in_turn / steps_ / 2 + results_.cycles();
  const double ends = 2 * latency_ + queries_.cycles() + operands_.cycles() / slices +
                      in_turn / steps_ / 2 + tail -
                      std::min(task, in_turn + loads.cycles()) / steps_;
  Estimate estimate{.cycles = waves_ * task + std::max(ends, 0.0),
                    .compute_cycles = waves_ * engine_,
                    .transfer_cycles = waves_ * (loads + results_).cycles(),
                    .tail_cycles = tail,
                    .vector_cycles = waves_ * vector_};
  if (plan.spreads_segments) estimate.cycles += combining_cycles(plan);
  estimate.cost = estimate.cycles + kCostOfTraffic * estimate.transfer_cycles +
                  waves_ * (kCostOfCommand * commands_ + kCostOfWork * (in_turn + round_trips));
  return estimate;
}

}  // namespace systole
