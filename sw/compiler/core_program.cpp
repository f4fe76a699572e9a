#include "sw/compiler/core_program.h"

#include <algorithm>
#include <utility>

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

std::vector<Slot> CoreProgram::Layout::take(uint64_t count, uint64_t bytes) {
  std::vector<Slot> slots(count, {.used_until = {0, began_after, 0}, .bytes = bytes});
  for (Slot& slot : slots) {
    used_bytes += bytes;
    slot.address =
        local(from_top ? workspace.end() - used_bytes : workspace.address + used_bytes - bytes);
  }
  return slots;
}

std::optional<QueueCounts> CoreProgram::Layout::done_with(const Slot& slot) const {
  const Extent extent{slot.address, slot.bytes};
  if (!workspace.contains(extent)) return std::nullopt;
  QueueCounts counts{0, began_after, 0};
  for (const SlotRing* ring : {&a, &b, &sums, &bias}) {
    for (const Slot& own : ring->slots()) {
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
                                                             const Extent& output) {
  return std::exchange(layout_,
                       Layout{.workspace = workspace.value_or(Extent{0, device_.sram_bytes}),
                              .from_top = layout_ && !layout_->from_top,
                              .began_after = emitted_[kComputeQueue],
                              .output = output});
}

void CoreProgram::begin_layer(const Operation& operation, const Plan& plan) {
  const std::optional<Layout> previous =
      begin_layout(plan.workspace, {operation.d, operation.d_on_chip ? 0 : operation.d_bytes()});
  const PerTensor bytes = block_bytes(operation, plan.block);

  std::vector<Slot> b = layout_->take(plan.slots.b, bytes.b);
  prefetches_left_ = 0;
  if (previous && !operation.b_on_chip &&
      !previous->output.overlaps({operation.b, operation.b_bytes()})) {
    for (Slot& slot : std::span(b).first(std::min(plan.prefetched_slices, plan.slots.b))) {
      const std::optional<QueueCounts> free_after = previous->done_with(slot);
      if (!free_after) break;
      slot.used_until = *free_after;
      ++prefetches_left_;
    }
  }
  Layout acc{.workspace = {device_.sram_bytes, device_.acc_bytes},
             .began_after = layout_->began_after};
  layout_->b = SlotRing(std::move(b));
  layout_->a = SlotRing(layout_->take(plan.slots.a, bytes.a));
  layout_->sums =
      SlotRing((device_.acc_bytes == 0 ? *layout_ : acc).take(plan.slots.sums, bytes.sums));
  layout_->bias = SlotRing(layout_->take(plan.slots.bias, bytes.bias));
  layout_->image = SlotRing(layout_->take(1, image_bytes(operation, plan)));
}

void CoreProgram::begin_layer(const VectorOperation& operation, const VectorPlan& plan) {
  const VectorOperation::Tensor& result = operation.result;
  begin_layout(plan.workspace, {result.address, result.on_chip ? 0 : result.bytes});
  uint64_t operand_bytes = 0;
  for (const VectorOperation::Tensor& operand : operation.operands)
    operand_bytes += plan.slot_bytes(operand);
  layout_->a = SlotRing(layout_->take(plan.slots, operand_bytes));
  layout_->sums = SlotRing(layout_->take(plan.slots, plan.slot_bytes(result)));
}

void CoreProgram::prefetch(const Operation& operation, const Plan& plan, const Dims& whole,
                           const Dims& counts, const Dims& index) {
  if (prefetches_left_ == 0) return;
  const auto b = layout_->b.slot_for(b_panel(counts, index) * counts.k + index.k);
  if (!b.is_new) return;
  emit(BlockCommands(operation, whole, plan, index).load_b(b.slot.address), {&b.slot});
  --prefetches_left_;
}

void CoreProgram::add_slice(const Operation& operation, const Plan& plan, const Dims& whole,
                            const Dims& counts, const Dims& index) {
  const BlockCommands slice(operation, whole, plan, index);
  Slot& sums = layout_->sums.slot_for(a_panel(counts, index) * counts.n + index.n).slot;
  const auto b = layout_->b.slot_for(b_panel(counts, index) * counts.k + index.k);
  const auto a = layout_->a.slot_for(a_panel(counts, index) * counts.k + index.k);
  if (b.is_new) emit(slice.load_b(b.slot.address), {&b.slot});
  if (a.is_new && plan.image_rows > 0) {
    gather_through_image(operation, plan, slice, index.groups, a.slot);
  } else if (a.is_new) {
    emit(slice.load_a(a.slot.address), {&a.slot});
  }
  if (index.k == 0 && operation.c) emit(slice.load_c(sums.address), {&sums});
  emit(slice.matmul(a.slot.address, b.slot.address, sums.address), {&a.slot, &b.slot, &sums});
  if (index.k + 1 < counts.k) return;

  const auto bias = layout_->bias.slot_for(b_panel(counts, index));
  if (operation.bias && bias.is_new) emit(slice.load_bias(bias.slot.address), {&bias.slot});
  emit(slice.store(sums.address, bias.slot.address), {&sums, &bias.slot});
}

/// The copy grows by the rows that each block adds, and starts afresh when it is full. Only loads
/// use it, and they keep their order, so one slot serves.
void CoreProgram::gather_through_image(const Operation& operation, const Plan& plan,
                                       const BlockCommands& slice, uint64_t groups_index,
                                       Slot& to) {
  const auto image = layout_->image.slot_for(groups_index);
  const Pixels wanted = slice.pixels();
  const uint64_t room = plan.image_rows * std::get<ConvShape>(operation.shape).width.input;
  if (image.is_new || wanted.first < in_image_.first || wanted.first > in_image_.end ||
      wanted.end > in_image_.first + room) {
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
  Slot& in = layout_->a.slot_for(sweep * plan.pieces + piece).slot;
  Slot& out = layout_->sums.slot_for(sweep * plan.pieces + piece).slot;
  std::vector<Extent> operands;
  uint64_t address = in.address;
  for (const VectorOperation::Tensor& operand : operation.operands) {
    const Extent part = plan.part(operand, piece);
    operands.push_back({operand.on_chip ? part.address : address, part.bytes});
    if (!operand.on_chip && part.bytes > 0) {
      emit(Load{.address = part.address,
                .local = local(address),
                .rows = 1,
                .cols = local(part.bytes)},
           {&in});
    }
    address += plan.slot_bytes(operand);
  }

  // A command takes two operands. The one with the first comes last, and writes the result.
  const Extent result = sweep + 1 == plan.sweeps ? plan.part(operation.result, piece) : Extent{};
  operands.resize(round_up(operands.size(), 2));
  const uint64_t steps = ceil_div(plan.results(operation.shape, piece), operands.size() / 2);
  for (size_t end = operands.size(); end > 0; end -= 2) {
    const Extent& a = operands[end - 2];
    const Extent& b = operands[end - 1];
    emit(Vector{.steps = std::max<uint64_t>(steps, 1),
                .plain_steps = steps * (operation.shape.steps - 1),
                .a = local(a.address),
                .a_bytes = local(a.bytes),
                .b = local(b.address),
                .b_bytes = local(b.bytes),
                .result = operation.result.on_chip ? local(result.address) : out.address,
                .result_bytes = end == 2 ? local(result.bytes) : 0,
                .op = operation.shape.op},
         {&in, &out});
  }
  if (operation.result.on_chip || result.bytes == 0) return;
  emit(Store{.address = result.address,
             .sums = out.address,
             .rows = 1,
             .cols = local(result.bytes),
             .raw = true},
       {&out});
}

void CoreProgram::emit(const Action& action, std::initializer_list<Slot*> slots) {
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
