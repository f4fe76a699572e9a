#include "sw/compiler/tail_writer.h"

#include <algorithm>

#include "sw/compiler/tail.h"

namespace systole {

TailWriter::TailWriter(CoreStream& core, Workspace& workspace, const Operation& operation,
                       const Dims& block)
    : core_(core),
      tail_(operation.tail.value()),
      strip_rows_(strip_rows(operation, block)),
      program_{.constants = tail_.constants,
               .code = tail_.code,
               .result = {operation.output_dtype, tail_.result_scale, {}, tail_.result_zero},
               .rank = 2} {
  for (const Tail::Operand& operand : tail_.operands)
    program_.operands.push_back({operand.dtype, operand.scale, {}, operand.zero});
  for (const uint64_t bytes : strip_bytes(operation, block))
    rings_.push_back(&workspace.take(kStripSlots, bytes));
}

void TailWriter::take_block(const BlockCommands& block, Slot& sums, Slot& bias) {
  block_.emplace(Block{block, sums, bias});
}

void TailWriter::add_strips(uint64_t turns) {
  if (!block_) return;
  const uint64_t left = ceil_div(block_->commands.rows() - block_->next_row, strip_rows_);
  for (uint64_t strip = 0; strip < ceil_div(left, turns); ++strip) add_strip();
}

void TailWriter::finish() {
  add_strips(1);
  store_strip_before();
}

void TailWriter::add_strip() {
  const BlockCommands strip = block_->commands.strip(block_->next_row, strip_rows_);
  const uint32_t cols = strip.cols();
  const auto sums =
      static_cast<uint32_t>(block_->sums.address + block_->next_row * cols * kSumBytes);
  block_->next_row += strip.rows();

  std::vector<Slot*> slots;
  slots.reserve(rings_.size());
  for (SlotRing* ring : rings_) slots.push_back(&ring->slot_for(strips_).slot);
  ++strips_;
  const auto range_of = [](const Slot* slot) {
    return LocalRange{slot->address, static_cast<uint32_t>(slot->bytes)};
  };
  Vector vector{.sizes = {strip.rows(), cols}, .result = range_of(slots.back()), .is_tail = true};
  program_.result.strides = {cols, 1};
  for (size_t i = 0; i < tail_.operands.size(); ++i) {
    const Tail::Operand& operand = tail_.operands[i];
    const uint64_t pitch = operand.has_cols ? cols : 1;
    program_.operands[i].strides = {operand.has_rows ? pitch : 0, operand.has_cols ? 1U : 0U};
    vector.operands.at(i) = range_of(slots[i]);
    if (i == tail_.own) {
      core_.emit(strip.store_for_tail(sums, block_->bias.address, slots[i]->address),
                 {&block_->sums, &block_->bias, slots[i]});
    } else {
      core_.emit(strip.load_for_tail(operand, slots[i]->address), {slots[i]});
    }
  }
  store_strip_before();
  core_.emit(program_, vector, slots);
  const bool ends_block = block_->next_row == block_->commands.rows();
  unstored_ = {strip.store_from_tail(slots.back()->address), slots.back(), ends_block};
  if (ends_block) block_.reset();
}

void TailWriter::store_strip_before() {
  if (!unstored_) return;
  core_.emit(unstored_->store, {unstored_->slot});
  if (unstored_->ends_block) stored_blocks_.push_back(core_.emitted()[kStoreQueue]);
  unstored_.reset();
}

}  // namespace systole
