#pragma once

#include <functional>
#include <initializer_list>
#include <optional>

#include "sc_models/spec/footprint.h"
#include "sw/compiler/block_commands.h"
#include "sw/compiler/slot_ring.h"
#include "sw/compiler/vector_plan.h"

namespace systole {

/// Writes one core's commands for a submission. Each command waits for the earlier users of its
/// slots and nothing else, so loads, compute and stores overlap as far as the slots allow.
class CoreProgram {
 public:
  using Sink = std::function<void(const Command&)>;

  CoreProgram(const Capabilities& device, Sink sink) : device_(device), sink_(std::move(sink)) {}

  /// Gives the layer its slots. Its input waits for the barrier before it, as it would if that
  /// layer had made it. Its first weights may pass the barrier, unless that layer writes them.
  void begin_layer(const Operation& operation, const Plan& plan);
  void begin_layer(const VectorOperation& operation, const VectorPlan& plan);
  /// Loads a slice's block of B ahead of its turn, if that can pass the barrier.
  void prefetch(const Operation& operation, const Plan& plan, const Dims& whole, const Dims& counts,
                const Dims& index);
  /// Adds one K slice of a block of sums, and after the last the block's store.
  void add_slice(const Operation& operation, const Plan& plan, const Dims& whole,
                 const Dims& counts, const Dims& index);
  void add_piece(const VectorOperation& operation, const VectorPlan& plan, uint64_t sweep,
                 uint64_t piece);
  void add_barrier(const Barrier& barrier) { emit(barrier, {}); }

 private:
  /// The rings of a product.
  enum Ring : uint8_t { kB, kA, kSums, kBias, kImage };

  /// The local memory of a layer, and what the loads of the next must know of it.
  struct Layout {
    Extent workspace;
    bool from_top = false;
    uint32_t began_after = 0;     ///< The compute queue's count through the barrier before it.
    Extent output;                ///< In the memory.
    std::vector<SlotRing> rings;  ///< One for each tensor.
    uint64_t used_bytes = 0;

    SlotRing take(uint64_t count, uint64_t bytes);
    /// When `slot` is no longer needed by this layer; nothing unless it lies in the workspace.
    std::optional<QueueCounts> done_with(const Slot& slot) const;
  };

  /// Returns the layout of the layer before.
  std::optional<Layout> begin_layout(const std::optional<Extent>& workspace, const Place& output);
  SlotRing::Lookup slot_for(size_t ring, uint64_t block) {
    return layout_->rings[ring].slot_for(block);
  }
  void gather_through_image(const Operation& operation, const Plan& plan,
                            const BlockCommands& slice, uint64_t groups_index, Slot& to);
  void emit(const Action& action, std::span<Slot* const> slots);
  void emit(const Action& action, std::initializer_list<Slot*> slots) {
    emit(action, std::span(slots.begin(), slots.size()));
  }

  Capabilities device_;
  Sink sink_;
  QueueCounts emitted_{};
  std::optional<Layout> layout_;
  std::optional<VectorProgram> vector_program_;  ///< What the vector unit holds.
  Pixels in_image_;
  uint64_t prefetches_left_ = 0;
};

}  // namespace systole
