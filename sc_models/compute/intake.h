#pragma once

#include <algorithm>
#include <cstdint>

#include "sc_models/base/fifo.h"
#include "sc_models/spec/core_timing.h"
#include "sc_models/tlm/clock.h"

namespace systole {

/// The front of an engine, which takes one MATMUL at a time and sets it up.
class Intake {
 public:
  Intake() {
    for (uint32_t place = 0; place < kEngineMatmuls; ++place) room_at_.push(0);
  }

  /// Whether it is known when the engine has room for another.
  bool can_take() const { return !room_at_.empty(); }
  /// Takes the next, and returns when it may read an operand.
  Cycle take(Cycle offered_at) {
    set_up_at_ = std::max({set_up_at_, offered_at, room_at_.front()}) + kSetupCycles;
    room_at_.remove(0);
    return set_up_at_;
  }
  /// Tells when the oldest finishes.
  void finish(Cycle at) { room_at_.push(at); }

 private:
  Cycle set_up_at_ = 0;
  Fifo<Cycle> room_at_;
};

}  // namespace systole
