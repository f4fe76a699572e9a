#pragma once

#include <deque>
#include <vector>

namespace systole {

/// Objects that keep their addresses, and their buffers from one use to the next.
template <typename Item>
class Pool {
 public:
  /// A new item, or one as it was given back.
  Item& take() {
    if (spare_.empty()) return all_.emplace_back();
    Item& item = *spare_.back();
    spare_.pop_back();
    return item;
  }
  void give_back(Item& item) { spare_.push_back(&item); }
  std::deque<Item>& all() { return all_; }

 private:
  std::deque<Item> all_;
  std::vector<Item*> spare_;
};

}  // namespace systole
