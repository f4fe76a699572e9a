#pragma once

#include <algorithm>
#include <cstdint>

#include "sc_models/tlm/memory_port.h"

namespace systole {

/// The way in for a core's descriptors and loads. Whole transactions cross it one after another, in
/// the order of their answers, a fetch first in a tie.
class ReadChannel {
 public:
  explicit ReadChannel(uint32_t width_bytes) : beat_bytes(width_bytes) {}

  uint32_t beat_bytes;
  /// The transaction that each is to take next, if any.
  const MemoryRequest* fetch = nullptr;
  const MemoryRequest* load = nullptr;

  /// When it may begin to cross; kNever until it is answered, and while the other comes first.
  Cycle fetch_at() const { return fetch_is_next() ? std::max(answer_of(fetch), free_at_) : kNever; }
  Cycle load_at() const { return fetch_is_next() ? kNever : std::max(answer_of(load), free_at_); }

  void hold_until(Cycle end) { free_at_ = end; }

 private:
  static Cycle answer_of(const MemoryRequest* request) {
    return request == nullptr ? kNever : request->answered_at;
  }
  bool fetch_is_next() const { return answer_of(fetch) <= answer_of(load); }

  Cycle free_at_ = 0;
};

}  // namespace systole
