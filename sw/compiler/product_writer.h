#pragma once

#include <optional>

#include "sw/compiler/block_commands.h"
#include "sw/compiler/core_stream.h"
#include "sw/compiler/tail_writer.h"

namespace systole {

/// Writes one core's share of a product. Its input waits for the barrier before it, as it would if
/// that layer had made it. Its first weights may pass the barrier, unless that layer writes them.
class ProductWriter {
 public:
  ProductWriter(CoreStream& core, const Operation& operation, const Plan& plan,
                const PartOfK& part);

  /// Of each of its blocks.
  uint64_t slices() const { return counts_.k; }

  /// Loads a slice's block of B ahead of its turn, if that can pass the barrier.
  void prefetch(const Dims& index);
  /// Adds one K slice of a block of sums.
  void add_slice(const Dims& index);
  /// After its last slice. With a tail, this is spread over the slices of the next block.
  void store_block(const Dims& index);
  /// In its place for any part but the first.
  void store_partial_sums(const Dims& index, uint64_t address);
  /// Adds those to the first part's, once the latest barrier is passed.
  void add_partial_sums(const Dims& index, uint64_t address);
  /// Adds what is still held back.
  void finish();

  /// For each block whose results have been sent on their way, the count of stores through its
  /// last.
  const std::vector<uint32_t>& stored_blocks() const {
    return tail_ ? tail_->stored_blocks() : stored_blocks_;
  }

 private:
  void let_weights_pass_barrier();
  /// Has the slot wait for the stores whose sums are ready by when it is free.
  void let_stores_go_first(Slot& slot) const;
  void load_b(const BlockCommands& slice, Slot& to);
  void gather_through_image(const BlockCommands& slice, uint64_t groups_index, Slot& to);
  BlockCommands commands_for(const Dims& index) const {
    return {operation_, whole_, plan_, index, first_k_};
  }
  Slot& sums_of(const Dims& index) { return sums_.slot_for(block_number(index)).slot; }
  uint64_t block_number(const Dims& index) const { return a_panel(index) * counts_.n + index.n; }
  uint64_t a_panel(const Dims& index) const { return index.groups * counts_.m + index.m; }
  uint64_t b_panel(const Dims& index) const { return index.groups * counts_.n + index.n; }

  CoreStream& core_;
  const Operation& operation_;
  const Plan& plan_;
  uint64_t first_k_;
  Dims whole_, counts_;  ///< Of its part.
  PerTensor bytes_;
  Workspace& sram_;
  Workspace acc_;
  SlotRing &b_, &a_, &sums_, &bias_, &image_;
  std::optional<TailWriter> tail_;
  std::vector<uint32_t> summed_blocks_;  ///< The compute queue's count for each of the next.
  std::vector<uint32_t> stored_blocks_;
  Pixels in_image_;
  uint64_t prefetches_left_ = 0;
};

}  // namespace systole
