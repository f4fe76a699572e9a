#include "sw/compiler/attention_writer.h"

#include <algorithm>
#include <deque>
#include <optional>
#include <utility>
#include <vector>

#include "sw/compiler/attention_commands.h"
#include "sw/compiler/running_softmax.h"

namespace systole {
namespace {

std::vector<IndexRange> slices_of(const IndexRange& whole, uint64_t length) {
  std::vector<IndexRange> slices;
  slices.reserve(ceil_div(whole.count, length));
  for (uint64_t first = whole.first; first < whole.end(); first += length)
    slices.push_back({first, std::min(length, whole.end() - first)});
  return slices;
}

/// One core's share. A step has two halves: its scores and their powers, and then its sums. Each
/// queue keeps its order, so where steps are pipelined the second half waits until the next step's
/// first has been written. Then the engine and the vector unit always have work that is ready.
class AttentionWriter {
 public:
  AttentionWriter(CoreStream& core, const AttentionOperation& operation, const AttentionPlan& plan,
                  const IndexRange& segments, AttentionPhase phase)
      : core_(core),
        operation_(operation),
        plan_(plan),
        segments_(segments),
        value_slices_(
            slices_of({0, operation.shape.value_depth}, values_in_a_slice(operation, plan))),
        slots_(core, operation, plan, phase),
        softmax_(core, operation, slots_) {}

  bool has_task() const { return step_.has_value(); }
  void take(const AttentionTask& task) { step_ = AttentionStep::first_of(task); }

  /// Has the first step's keys and values pass the barrier, unless the layer before writes them.
  void prefetch() {
    const std::optional<CoreStream::Layer>& before = core_.layer_before();
    if (!before || plan_.holds_keys || plan_.operand_slots < 2 * plan_.slices) return;
    const AttentionStep& step = step_.value();
    const AttentionShape& shape = operation_.shape;
    auto slot = slots_.ring(Held::operands).first(plan_.operand_slots).begin();
    const auto lets_pass = [&](const AttentionOperand& operand, uint64_t depth,
                               const std::optional<AttentionOperand>& scales) {
      const std::optional<QueueCounts> free_after = before->workspace.done_with(*slot);
      if (scales && (scales->place.on_chip || before->output.overlaps(scales->place.extent)))
        return false;
      if (!free_after || operand.place.on_chip ||
          before->output.overlaps(commands_for(step).memory_of(operand, step.keys, depth)))
        return false;
      (slot++)->used_until = *free_after;
      return true;
    };
    for (const IndexRange& keys : key_slices(step)) {
      if (!lets_pass(operation_.keys, shape.depth, operation_.key_scales)) return;
      keys_in(step, keys);
    }
    for (const IndexRange& elements : value_slices_) {
      if (!lets_pass(operation_.values, shape.value_depth, operation_.value_scales)) return;
      values_in(step, elements);
    }
  }

  void add_step() {
    const AttentionStep step = step_.value();
    step_ = step.next();
    const RunningSoftmax::Powers powers = softmax_.exponentiate(step, add_scores(step));
    finish();
    held_back_ = {step, powers};
    if (!plan_.is_pipelined) finish();
  }

  /// Adds what is still held back.
  void finish() {
    if (!held_back_) return;
    const auto [step, powers] = *std::exchange(held_back_, std::nullopt);
    const PartialResult segment = softmax_.add_step(step, powers, add_sums(step, powers));
    if (!step.ends_segment()) return;
    const QueryBlock& block = step.task.block;
    if (plan_.spreads_segments) return store_partial(step, segment);
    if (step.is_in_first_segment() && step.ends_task()) return store_results(block, segment);
    const PartialResult whole =
        softmax_.add_segments(block, segment, 1, step.is_in_first_segment());
    if (step.ends_task()) store_results(block, whole);
  }

  /// Finishes a block from the partial results of its segments.
  void combine(const QueryBlock& block) {
    const AttentionCommands commands(operation_, plan_, block);
    PartialResult whole;
    for (const auto& [first, count] : slices_of({0, segments_.count}, plan_.combined_at_once)) {
      Slot& slot = slots_.next(Held::partials);
      core_.emit(commands.load_partials({first, count}, segments_.count, slot.address), {&slot});
      whole = softmax_.add_segments(block, softmax_.packed_in(slot, block), count, first == 0);
    }
    store_results(block, whole);
  }

 private:
  AttentionCommands commands_for(const AttentionStep& step) const {
    return {operation_, plan_, step.task.block};
  }

  std::vector<IndexRange> key_slices(const AttentionStep& step) const {
    return slices_of(step.keys, keys_in_a_slice(operation_, plan_));
  }

  /// Another block of the same heads finds a slice in its slot, if that has not been reused.
  SlotRing::Lookup slot_for(Held held, const AttentionStep& step, const IndexRange& keys,
                            uint64_t element) {
    const AttentionShape& shape = operation_.shape;
    const uint64_t first_key = step.task.block.heads.first * shape.keys + keys.first;
    return slots_.ring(held).slot_for((first_key * (shape.value_depth + 1) + element) * kStepKeys +
                                      keys.count - 1);
  }

  Slot& keys_in(const AttentionStep& step, const IndexRange& keys) {
    const auto [slot, is_new] = slot_for(plan_.holds_keys ? Held::keys : Held::operands, step, keys,
                                         operation_.shape.value_depth);
    if (!is_new) return slot;
    const AttentionCommands commands = commands_for(step);
    if (operation_.key_scales) core_.emit(commands.load_key_scales(keys, slot.address), {&slot});
    core_.emit(commands.load_keys(keys, slot.address), {&slot});
    return slot;
  }

  Slot& values_in(const AttentionStep& step, const IndexRange& elements) {
    const auto [slot, is_new] = slot_for(Held::operands, step, step.keys, elements.first);
    if (!is_new) return slot;
    const AttentionCommands commands = commands_for(step);
    if (plan_.holds_keys) {
      Slot& keys = keys_in(step, step.keys);
      core_.emit(commands.copy_values(step.keys, elements, keys.address, slot.address),
                 {&keys, &slot});
      return slot;
    }
    if (operation_.value_scales) {
      for (const Load& load : commands.load_value_scales(step.keys, elements, slot.address))
        core_.emit(load, {&slot});
    }
    core_.emit(commands.load_values(step.keys, elements, slot.address), {&slot});
    return slot;
  }

  Slot* mask_in(Held held, const std::optional<AttentionOperand>& mask, const QueryBlock& block,
                const IndexRange& keys) {
    if (!mask) return nullptr;
    Slot& slot = slots_.next(held);
    core_.emit(AttentionCommands(operation_, plan_, block).load_mask(*mask, keys, slot.address),
               {&slot});
    return &slot;
  }

  static uint32_t row_of(const Slot& sums, const QueryBlock& block, uint64_t row) {
    return static_cast<uint32_t>(sums.address + row * block.cols() * kSumBytes);
  }

  RunningSoftmax::Scores add_scores(const AttentionStep& step) {
    const QueryBlock& block = step.task.block;
    const AttentionCommands commands = commands_for(step);
    if (step.begins_task()) {
      queries_ = &slots_.next(Held::queries);
      core_.emit(commands.load_queries(queries_->address), {queries_});
      score_factors_ = mask_in(Held::score_factors, operation_.score_factors, block, {0, 1});
    }
    Slot& scores = slots_.next(Held::scores);
    for (const IndexRange& keys : key_slices(step)) {
      const uint32_t rows = row_of(scores, block, keys.first - step.keys.first);
      Slot& slot = keys_in(step, keys);
      core_.emit(commands.scores(keys, slot.address, queries_->address, rows),
                 {&slot, queries_, &scores});
    }
    return {&scores, mask_in(Held::keep, operation_.keep, block, step.keys),
            mask_in(Held::bias, operation_.bias, block, step.keys), score_factors_};
  }

  Slot& add_sums(const AttentionStep& step, const RunningSoftmax::Powers& powers) {
    Slot& sums = slots_.next(Held::step_sums);
    Slot* const weights = powers.values.slot;
    for (const IndexRange& elements : value_slices_) {
      Slot& slot = values_in(step, elements);
      core_.emit(commands_for(step).sums(step.keys, elements.count, slot.address, weights->address,
                                         row_of(sums, step.task.block, elements.first)),
                 {&slot, weights, &sums});
    }
    return sums;
  }

  void store_partial(const AttentionStep& step, const PartialResult& partial) {
    Slot& slot = slots_.next(Held::results);
    softmax_.copy(step.task.block, partial, softmax_.packed_in(slot, step.task.block));
    const uint64_t segment = step.keys.first / kSegmentKeys - segments_.first;
    core_.emit(commands_for(step).store_partial(segment, segments_.count, slot.address), {&slot});
  }

  void store_results(const QueryBlock& block, const PartialResult& whole) {
    Slot& slot = slots_.next(Held::results);
    softmax_.finish(block, whole,
                    {mask_in(Held::sinks, operation_.sinks, block, {0, 1}),
                     mask_in(Held::result_factors, operation_.result_factors, block, {0, 1})},
                    slot);
    core_.emit(AttentionCommands(operation_, plan_, block).store_results(slot.address), {&slot});
  }

  CoreStream& core_;
  const AttentionOperation& operation_;
  const AttentionPlan& plan_;
  IndexRange segments_;
  std::vector<IndexRange> value_slices_;  ///< Of the elements of a value.
  AttentionSlots slots_;
  RunningSoftmax softmax_;
  Slot* queries_ = nullptr;
  Slot* score_factors_ = nullptr;
  std::optional<AttentionStep> step_;
  std::optional<std::pair<AttentionStep, RunningSoftmax::Powers>> held_back_;
};

/// A core takes the next task as soon as it has been through the steps of its last.
void deal_tasks(const AttentionTasks& tasks, uint64_t cores, std::deque<AttentionWriter>& writers) {
  uint64_t next = 0;
  for (; next < std::min(cores, tasks.count()); ++next) {
    writers[next].take(tasks.at(next));
    writers[next].prefetch();
  }
  while (std::ranges::any_of(writers, &AttentionWriter::has_task)) {
    for (AttentionWriter& writer : writers) {
      if (!writer.has_task()) continue;
      writer.add_step();
      if (!writer.has_task() && next < tasks.count()) writer.take(tasks.at(next++));
      if (!writer.has_task()) writer.finish();
    }
  }
}

}  // namespace

void add_attention(std::span<CoreStream> cores, const AttentionOperation& operation,
                   const AttentionPlan& plan) {
  const AttentionTasks tasks(operation, plan, cores.front().device());
  std::deque<AttentionWriter> writers;
  for (CoreStream& core : cores)
    writers.emplace_back(core, operation, plan, tasks.segments(), AttentionPhase::tasks);
  deal_tasks(tasks, plan.cores, writers);
  if (!plan.spreads_segments) return;

  writers.clear();
  for (CoreStream& core : cores) {
    core.add_barrier({.within_layer = true});
    writers.emplace_back(core, operation, plan, tasks.segments(), AttentionPhase::combining);
  }
  for (uint64_t block = 0; block < tasks.blocks(); ++block)
    writers[block % plan.cores].combine(tasks.block_at(block));
}

}  // namespace systole
