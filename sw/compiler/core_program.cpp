#include "sw/compiler/core_program.h"

#include <algorithm>
#include <utility>

#include "sc_models/spec/vector_code.h"
#include "sw/compiler/piece_commands.h"
#include "sw/compiler/windows.h"

namespace systole {
namespace {

/// Local addresses and sizes were planned to fit.
uint32_t local(uint64_t bytes) { return static_cast<uint32_t>(bytes); }

uint64_t a_panel(const Dims& counts, const Dims& index) {
  return index.groups * counts.m + index.m;
}
uint64_t b_panel(const Dims& counts, const Dims& index) {
  return index.groups * counts.n + index.n;
}

}  // namespace

SlotRing CoreProgram::Layout::take(uint64_t count, uint64_t bytes) {
  std::vector<Slot> slots(count, {.used_until = {0, began_after, 0}, .bytes = bytes});
  for (Slot& slot : slots) {
    used_bytes += bytes;
    slot.address =
        local(from_top ? workspace.end() - used_bytes : workspace.address + used_bytes - bytes);
  }
  return SlotRing(std::move(slots));
}

std::optional<QueueCounts> CoreProgram::Layout::done_with(const Slot& slot) const {
  const Extent extent{slot.address, slot.bytes};
  if (!workspace.contains(extent)) return std::nullopt;
  QueueCounts counts{0, began_after, 0};
  for (const SlotRing& ring : rings) {
    for (const Slot& own : ring.slots()) {
      if (!extent.overlaps({own.address, own.bytes})) continue;
      for (const Queue queue : kQueues)
        counts[queue] = std::max(counts[queue], own.used_until[queue]);
    }
  }
  return counts;
}

/// Layers fill their workspace from its two ends in turn, weights first, so that a layer's first
/// weights seldom wait for room.
std::optional<CoreProgram::Layout> CoreProgram::begin_layout(const std::optional<Extent>& workspace,
                                                             const Place& output) {
  return std::exchange(layout_,
                       Layout{.workspace = workspace.value_or(Extent{0, device_.sram_bytes}),
                              .from_top = layout_ && !layout_->from_top,
                              .began_after = emitted_[kComputeQueue],
                              .output = output.on_chip ? Extent() : output.extent});
}

void CoreProgram::begin_layer(const Operation& operation, const Plan& plan) {
  const std::optional<Layout> previous = begin_layout(plan.workspace, operation.d.place);
  const PerTensor bytes = block_bytes(operation, plan.block);

  Layout acc{.workspace = {device_.sram_bytes, device_.acc_bytes},
             .began_after = layout_->began_after};
  layout_->rings = {layout_->take(plan.slots.b, bytes.b), layout_->take(plan.slots.a, bytes.a),
                    (device_.acc_bytes == 0 ? *layout_ : acc).take(plan.slots.sums, bytes.sums),
                    layout_->take(plan.slots.bias, bytes.bias),
                    layout_->take(1, image_bytes(operation, plan))};
  prefetches_left_ = 0;
  const Place& b = operation.b.place;
  if (!previous || b.on_chip || previous->output.overlaps(b.extent)) return;
  for (Slot& slot : layout_->rings[kB].first(std::min(plan.prefetched_slices, plan.slots.b))) {
    const std::optional<QueueCounts> free_after = previous->done_with(slot);
    if (!free_after) break;
    slot.used_until = *free_after;
    ++prefetches_left_;
  }
}

void CoreProgram::begin_layer(const VectorOperation& operation, const VectorPlan& plan) {
  begin_layout(plan.workspace, operation.result.place);
  for (const VectorOperand* tensor : tensors_of(operation))
    layout_->rings.push_back(layout_->take(plan.slots, slot_bytes(operation, *tensor, plan.tile)));
}

void CoreProgram::prefetch(const Operation& operation, const Plan& plan, const Dims& whole,
                           const Dims& counts, const Dims& index) {
  if (prefetches_left_ == 0) return;
  const auto b = slot_for(kB, b_panel(counts, index) * counts.k + index.k);
  if (!b.is_new) return;
  emit(BlockCommands(operation, whole, plan, index).load_b(b.slot.address), {&b.slot});
  --prefetches_left_;
}

void CoreProgram::add_slice(const Operation& operation, const Plan& plan, const Dims& whole,
                            const Dims& counts, const Dims& index) {
  const BlockCommands slice(operation, whole, plan, index);
  Slot& sums = slot_for(kSums, a_panel(counts, index) * counts.n + index.n).slot;
  const auto b = slot_for(kB, b_panel(counts, index) * counts.k + index.k);
  const auto a = slot_for(kA, a_panel(counts, index) * counts.k + index.k);
  if (b.is_new) emit(slice.load_b(b.slot.address), {&b.slot});
  if (a.is_new && plan.image_rows > 0) {
    gather_through_image(operation, plan, slice, index.groups, a.slot);
  } else if (a.is_new) {
    emit(slice.load_a(a.slot.address), {&a.slot});
  }
  if (index.k == 0 && operation.c) emit(slice.load_c(sums.address), {&sums});
  emit(slice.matmul(a.slot.address, b.slot.address, sums.address), {&a.slot, &b.slot, &sums});
  if (index.k + 1 < counts.k) return;

  const auto bias = slot_for(kBias, b_panel(counts, index));
  if (operation.bias && bias.is_new) emit(slice.load_bias(bias.slot.address), {&bias.slot});
  emit(slice.store(sums.address, bias.slot.address), {&sums, &bias.slot});
}

/// The copy grows by the rows that each block adds, and starts afresh when it is full. Only loads
/// use it, and they keep their order, so one slot serves.
void CoreProgram::gather_through_image(const Operation& operation, const Plan& plan,
                                       const BlockCommands& slice, uint64_t groups_index,
                                       Slot& to) {
  const auto image = slot_for(kImage, groups_index);
  const Pixels wanted = slice.pixels();
  const uint64_t most_pixels = plan.image_rows * std::get<ConvShape>(operation.shape).width.input;
  if (image.is_new || wanted.first < in_image_.first || wanted.first > in_image_.end ||
      wanted.end > in_image_.first + most_pixels) {
    in_image_ = {wanted.first, wanted.first};
  }
  const Gather gather = slice.gather_from_copy(image.slot.address, in_image_.first, to.address);
  if (wanted.end > in_image_.end) {
    const uint64_t address =
        image.slot.address + (in_image_.end - in_image_.first) * gather.pixel_bytes;
    emit(slice.load_pixels({in_image_.end, wanted.end}, local(address)), {&image.slot});
    in_image_.end = wanted.end;
  }
  emit(gather, {&to});
}

void CoreProgram::add_piece(const VectorOperation& operation, const VectorPlan& plan,
                            uint64_t sweep, uint64_t piece) {
  PieceCommands commands(operation, plan, piece, sweep);
  const size_t result = commands.tensors() - 1;
  std::vector<Slot*> slots;
  // Backwards, so that a look-up's indices come before it.
  for (size_t tensor = commands.tensors(); tensor-- > 0;) {
    if (commands.is_on_chip(tensor)) continue;
    const auto [slot, is_new] = slot_for(tensor, commands.block_number(tensor));
    commands.use_slot(tensor, slot.address);
    slots.push_back(&slot);
    if (is_new && tensor != result) emit(commands.load(tensor), {&slot});
  }
  for (PieceCommands::Work& work : commands.work()) {
    if (work.program != vector_program_) {
      for (const VectorCode& code : encode(work.program)) emit(code, {});
      vector_program_ = std::move(work.program);
    }
    emit(work.command, slots);
  }
  if (commands.is_on_chip(result) || !commands.has_results()) return;
  emit(commands.store(), std::span(slots).first(is_looked_up(operation, operation.result) ? 2 : 1));
}

void CoreProgram::emit(const Action& action, std::span<Slot* const> slots) {
  const Queue own = queue_of(action);
  Command command{action};
  ++emitted_[own];
  for (Slot* slot : slots) {
    for (const Queue queue : kQueues) {
      // A queue keeps its own order.
      if (queue == own) continue;
      command.after[queue] = std::max(command.after[queue], slot->used_until[queue]);
    }
    slot->used_until[own] = emitted_[own];
  }
  sink_(command);
}

}  // namespace systole
