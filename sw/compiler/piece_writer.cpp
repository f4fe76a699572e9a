#include "sw/compiler/piece_writer.h"

#include "sw/compiler/convolution_commands.h"
#include "sw/compiler/piece_commands.h"

namespace systole {

PieceWriter::PieceWriter(CoreStream& core, Workspace& workspace, const VectorOperation& operation,
                         const VectorPlan& plan)
    : core_(core), operation_(operation), plan_(plan) {
  for (const VectorOperand* tensor : tensors_of(operation))
    rings_.push_back(&workspace.take(plan.slots, slot_bytes(operation, *tensor, plan.tile)));
}

void PieceWriter::add_piece(uint64_t piece, uint64_t sweep, const Ahead& ahead) {
  release_store();
  if (operation_.convolution) {
    add_convolution(piece, ahead);
  } else {
    add_program(piece, sweep, ahead);
  }
  if (held_) held_->store.ahead = ahead.barriers;
  if (ahead.barriers == 0) release_store();
}

void PieceWriter::release_store() {
  if (held_) core_.emit(held_->store, held_->slots);
  held_.reset();
}

void PieceWriter::emit_reader(const Action& action, std::vector<Slot*> slots, const Ahead& ahead) {
  Slot source;
  source.used_until[kStoreQueue] = ahead.stores;
  slots.push_back(&source);
  core_.emit(action, slots);
}

void PieceWriter::add_program(uint64_t piece, uint64_t sweep, const Ahead& ahead) {
  PieceCommands commands(operation_, plan_, piece, sweep);
  const size_t result = commands.tensors() - 1;
  std::vector<Slot*> slots;
  // Backwards, so that a look-up's indices come before it.
  for (size_t tensor = commands.tensors(); tensor-- > 0;) {
    if (commands.is_on_chip(tensor)) continue;
    const auto [slot, is_new] = rings_[tensor]->slot_for(commands.block_number(tensor));
    commands.use_slot(tensor, slot.address);
    slots.push_back(&slot);
    if (is_new && tensor != result) emit_reader(commands.load(tensor), {&slot}, ahead);
  }
  Slot source;
  source.used_until[kStoreQueue] = ahead.stores;
  slots.push_back(&source);
  for (auto& [program, vector] : commands.work()) {
    vector.ahead = ahead.barriers;
    core_.emit(program, vector, slots);
  }
  if (commands.is_on_chip(result) || !commands.has_results()) return;
  slots.resize(is_looked_up(operation_, operation_.result) ? 2 : 1);
  held_ = {commands.store(), slots};
}

void PieceWriter::add_convolution(uint64_t piece, const Ahead& ahead) {
  const ConvolutionCommands commands(operation_, plan_, piece);
  const auto weights = rings_[1]->slot_for(commands.filter_block());
  const BlockCommands& block = commands.block();
  if (weights.is_new) {
    for (const Load& load : block.load_sides_of_b(weights.slot.address))
      emit_reader(load, {&weights.slot}, ahead);
    emit_reader(block.load_b(weights.slot.address), {&weights.slot}, ahead);
  }
  const auto images = rings_[0]->slot_for(commands.image_block());
  if (images.is_new && !operation_.operands[0].place.on_chip)
    emit_reader(commands.load_pixels(images.slot.address), {&images.slot}, ahead);
  Slot& sums = rings_.back()->slot_for(piece).slot;
  Convolve convolve = commands.convolve(images.slot.address, weights.slot.address, sums.address);
  convolve.ahead = ahead.barriers;
  emit_reader(convolve, {&images.slot, &weights.slot, &sums}, ahead);

  held_ = {block.store(sums.address, 0), {&sums}};
  if (operation_.operands.size() == 2) return;
  const auto bias =
      rings_[2]->slot_for(held_->store.row_run != 0 ? piece : commands.filter_block());
  if (bias.is_new) {
    for (const Load& load : block.load_for_store(bias.slot.address))
      emit_reader(load, {&bias.slot}, ahead);
  }
  held_->store.bias = bias.slot.address;
  held_->slots.push_back(&bias.slot);
}

}  // namespace systole
