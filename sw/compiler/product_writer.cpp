#include "sw/compiler/product_writer.h"

#include <algorithm>

#include "sw/compiler/windows.h"

namespace systole {

ProductWriter::ProductWriter(CoreStream& core, const Operation& operation, const Plan& plan,
                             const PartOfK& part)
    : core_(core),
      operation_(operation),
      plan_(plan),
      first_k_(part.first_k),
      whole_(part.dims),
      counts_(count_blocks(whole_, plan.block)),
      bytes_(block_bytes(operation, plan.block)),
      sram_(core.begin_layer(plan.workspace, operation.d.place.in_memory())),
      acc_(core.workspace_in({core.device().sram_bytes, core.device().acc_bytes})),
      b_(sram_.take(plan.slots.b, bytes_.b)),
      a_(sram_.take(plan.slots.a, bytes_.a)),
      sums_((core.device().acc_bytes == 0 ? sram_ : acc_).take(plan.slots.sums, bytes_.sums)),
      bias_(sram_.take(plan.slots.bias, bytes_.bias)),
      image_(sram_.take(1, image_bytes(operation, plan))) {
  if (operation.tail) tail_.emplace(core, sram_, operation, plan.block);
  let_weights_pass_barrier();
}

void ProductWriter::let_weights_pass_barrier() {
  const std::optional<CoreStream::Layer>& before = core_.layer_before();
  const Place& b = operation_.b.place;
  if (!before || b.on_chip || before->output.overlaps(b.extent)) return;
  for (Slot& slot : b_.first(std::min(plan_.prefetched_slices, plan_.slots.b))) {
    const std::optional<QueueCounts> free_after = before->workspace.done_with(slot);
    if (!free_after) break;
    slot.used_until = *free_after;
    ++prefetches_left_;
  }
}

void ProductWriter::load_b(const BlockCommands& slice, Slot& to) {
  for (const Load& load : slice.load_sides_of_b(to.address)) core_.emit(load, {&to});
  core_.emit(slice.load_b(to.address), {&to});
}

void ProductWriter::prefetch(const Dims& index) {
  if (prefetches_left_ == 0) return;
  const auto b = b_.slot_for(b_panel(index) * counts_.k + index.k);
  if (!b.is_new) return;
  load_b(commands_for(index), b.slot);
  --prefetches_left_;
}

void ProductWriter::add_slice(const Dims& index) {
  const BlockCommands slice = commands_for(index);
  Slot& sums = sums_of(index);
  const auto b = b_.slot_for(b_panel(index) * counts_.k + index.k);
  const auto a = a_.slot_for(a_panel(index) * counts_.k + index.k);
  if (b.is_new) load_b(slice, b.slot);
  if (a.is_new && plan_.stores_first) let_stores_go_first(a.slot);
  if (a.is_new && plan_.image_rows > 0) {
    gather_through_image(slice, index.groups, a.slot);
  } else if (a.is_new) {
    core_.emit(slice.load_a(a.slot.address), {&a.slot});
  }
  if (tail_ && plan_.slots.sums == 1) tail_->add_strips(1);
  if (index.k == 0 && first_k_ == 0 && operation_.c)
    core_.emit(slice.load_c(sums.address), {&sums});
  core_.emit(slice.matmul(a.slot.address, b.slot.address, sums.address), {&a.slot, &b.slot, &sums});
  if (tail_) tail_->add_strips(counts_.k - index.k);
}

void ProductWriter::let_stores_go_first(Slot& slot) const {
  const auto ready = std::ranges::upper_bound(summed_blocks_, slot.used_until[kComputeQueue]);
  if (ready == summed_blocks_.begin()) return;
  slot.used_until[kStoreQueue] =
      stored_blocks_[static_cast<size_t>(ready - summed_blocks_.begin()) - 1];
}

void ProductWriter::store_partial_sums(const Dims& index, uint64_t address) {
  Slot& sums = sums_of(index);
  core_.emit(commands_for(index).store_partial_sums(sums.address, address), {&sums});
}

void ProductWriter::add_partial_sums(const Dims& index, uint64_t address) {
  Slot& sums = sums_of(index);
  sums.used_until[kComputeQueue] = core_.emitted()[kComputeQueue];
  core_.emit(commands_for(index).add_partial_sums(sums.address, address), {&sums});
}

void ProductWriter::store_block(const Dims& index) {
  const BlockCommands slice = commands_for(index);
  Slot& sums = sums_of(index);
  const bool has_own = operation_.side(op::Side::row_scales) != nullptr;
  const auto bias = bias_.slot_for(has_own ? block_number(index) : b_panel(index));
  if (bias.is_new) {
    for (const Load& load : slice.load_for_store(bias.slot.address)) core_.emit(load, {&bias.slot});
  }
  if (tail_) return tail_->take_block(slice, sums, bias.slot);
  core_.emit(slice.store(sums.address, bias.slot.address), {&sums, &bias.slot});
  summed_blocks_.push_back(core_.emitted()[kComputeQueue]);
  stored_blocks_.push_back(core_.emitted()[kStoreQueue]);
}

void ProductWriter::finish() {
  if (tail_) tail_->finish();
}

/// The copy grows by the rows that each block adds, and starts afresh when it is full. Only loads
/// use it, and they keep their order, so one slot serves.
void ProductWriter::gather_through_image(const BlockCommands& slice, uint64_t groups_index,
                                         Slot& to) {
  const auto image = image_.slot_for(groups_index);
  const Pixels wanted = slice.pixels();
  const uint64_t most_pixels = plan_.image_rows * std::get<ConvShape>(operation_.shape).width.input;
  if (image.is_new || wanted.first < in_image_.first || wanted.first > in_image_.end ||
      wanted.end > in_image_.first + most_pixels) {
    in_image_ = {wanted.first, wanted.first};
  }
  const Gather gather = slice.gather_from_copy(image.slot.address, in_image_.first, to.address);
  if (wanted.end > in_image_.end) {
    const uint64_t address =
        image.slot.address + (in_image_.end - in_image_.first) * gather.pixel_bytes;
    core_.emit(slice.load_pixels({in_image_.end, wanted.end}, static_cast<uint32_t>(address)),
               {&image.slot});
    in_image_.end = wanted.end;
  }
  core_.emit(gather, {&to});
}

}  // namespace systole
