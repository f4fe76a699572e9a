#pragma once

#include <cstdint>
#include <utility>
#include <vector>

namespace systole {

/// A queue in a ring that grows as it must. For short queues that are busy all the time: a
/// std::deque would keep allocating.
template <typename Item>
class Fifo {
 public:
  bool empty() const { return size_ == 0; }
  uint32_t size() const { return size_; }
  /// Place 0 is the oldest.
  const Item& operator[](uint32_t place) const { return ring_[slot_of(place)]; }
  Item& operator[](uint32_t place) { return ring_[slot_of(place)]; }
  const Item& front() const { return ring_[first_]; }

  void push(const Item& item) {
    if (size_ == capacity_) grow();
    ring_[slot_of(size_++)] = item;
  }

  /// Takes time in proportion to `place`.
  void remove(uint32_t place) {
    for (; place > 0; --place) ring_[slot_of(place)] = ring_[slot_of(place - 1)];
    first_ = slot_of(1);
    --size_;
  }

 private:
  uint32_t slot_of(uint32_t place) const { return (first_ + place) & (capacity_ - 1); }

  [[gnu::noinline]] void grow() {
    std::vector<Item> larger(capacity_ == 0 ? 4 : 2 * capacity_);
    for (uint32_t place = 0; place < size_; ++place) larger[place] = (*this)[place];
    ring_ = std::move(larger);
    capacity_ = static_cast<uint32_t>(ring_.size());
    first_ = 0;
  }

  std::vector<Item> ring_;
  uint32_t capacity_ = 0;  // A power of two, once there is any.
  uint32_t first_ = 0;
  uint32_t size_ = 0;
};

}  // namespace systole
