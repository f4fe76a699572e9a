#include "sw/compiler/core_stream.h"

#include <algorithm>
#include <utility>

#include "sc_models/spec/vector_code.h"
#include "sw/compiler/long_runs.h"

namespace systole {

SlotRing& Workspace::take(uint64_t count, uint64_t bytes) {
  std::vector<Slot> slots(count, {.used_until = free_after_, .bytes = bytes});
  for (Slot& slot : slots) {
    used_bytes_ += bytes;
    slot.address = static_cast<uint32_t>(from_top_ ? extent_.end() - used_bytes_
                                                   : extent_.address + used_bytes_ - bytes);
  }
  return rings_.emplace_back(std::move(slots));
}

std::optional<QueueCounts> Workspace::done_with(const Slot& slot) const {
  const Extent place{slot.address, slot.bytes};
  if (!extent_.contains(place)) return std::nullopt;
  QueueCounts counts = free_after_;
  for (const SlotRing& ring : rings_) {
    for (const Slot& own : ring.slots()) {
      if (!place.overlaps({own.address, own.bytes})) continue;
      for (const Queue queue : kQueues)
        counts[queue] = std::max(counts[queue], own.used_until[queue]);
    }
  }
  return counts;
}

/// Layers fill their workspace from its two ends in turn, weights first, so that a layer's first
/// weights seldom wait for room.
Workspace& CoreStream::begin_layer(const std::optional<Extent>& workspace, const Extent& output) {
  const bool from_top = layer_ && !layer_->workspace.fills_from_top();
  layer_before_ = std::exchange(
      layer_, Layer{{workspace.value_or(Extent{0, device_.sram_bytes}), through_barrier_, from_top},
                    output});
  return layer_->workspace;
}

void CoreStream::emit(const Action& action, Slots slots) {
  const Queue own = queue_of(action);
  Command command{in_long_runs(action)};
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

void CoreStream::emit(const VectorProgram& program, const Vector& vector, Slots slots) {
  if (program != vector_program_) {
    for (const VectorCode& code : encode(program)) emit(code, {});
    vector_program_ = program;
  }
  emit(vector, slots);
}

void CoreStream::add_barrier(const Barrier& barrier) {
  emit(barrier, {});
  through_barrier_[kComputeQueue] = emitted_[kComputeQueue];
}

}  // namespace systole
