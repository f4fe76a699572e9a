#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <unordered_map>
#include <vector>

#include "sc_models/spec/descriptors.h"

namespace systole {

/// A place for one block in local memory.
struct Slot {
  uint32_t address = 0;
  /// When these counts are reached, every command so far has finished with it.
  QueueCounts used_until{};
  std::optional<uint64_t> block;
  uint64_t bytes = 0;
};

/// The slots of one tensor. A block that is in none replaces the oldest.
class SlotRing {
 public:
  struct Lookup {
    Slot& slot;
    bool is_new;
  };

  SlotRing() = default;
  explicit SlotRing(std::vector<Slot> slots) : slots_(std::move(slots)) {}

  const std::vector<Slot>& slots() const { return slots_; }
  std::span<Slot> first(size_t count) { return std::span(slots_).first(count); }

  Lookup slot_for(uint64_t block) {
    const auto [found, is_new] = index_.try_emplace(block, oldest_);
    Slot& slot = slots_[found->second];
    if (is_new) {
      if (slot.block) index_.erase(*slot.block);
      slot.block = block;
      oldest_ = (oldest_ + 1) % slots_.size();
    }
    return {slot, is_new};
  }

 private:
  std::vector<Slot> slots_;
  std::unordered_map<uint64_t, size_t> index_;
  size_t oldest_ = 0;
};

}  // namespace systole
