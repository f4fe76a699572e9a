#pragma once

#include <algorithm>
#include <cstdint>

#include "sc_models/base/fifo.h"
#include "sc_models/tlm/clock.h"

namespace systole {

/// Holds the runs of all loads, each from its address step until it begins to land. It counts them
/// by the piece, and takes a piece's runs as evenly spread over its landing.
class RunQueue {
 public:
  /// No piece may have more runs than `capacity`.
  explicit RunQueue(uint64_t capacity) : capacity_(capacity) {}

  /// Those of the next piece.
  void push(uint64_t runs) { pushed_ += runs; }
  /// Those of the oldest piece, whose steps take the cycles [`from`, `end`).
  void land(uint64_t runs, Cycle from, Cycle end) {
    landings_.push({landed_, runs, from, end});
    landed_ += runs;
  }

  /// Whether it is known yet when the latest run has room.
  bool knows_room() const { return pushed_ <= landed_ + capacity_; }
  /// That cycle, or `earliest` if that is later. No later call may have an earlier one.
  Cycle room_at(Cycle earliest) {
    for (; !landings_.empty(); landings_.remove(0)) {
      const auto& [runs_before, runs, from, end] = landings_.front();
      if (end <= earliest) continue;
      if (pushed_ <= runs_before + capacity_) break;
      const uint64_t awaited_run = pushed_ - capacity_ - runs_before - 1;
      if (awaited_run < runs) return std::max(earliest, from + (end - from) * awaited_run / runs);
    }
    return earliest;
  }

 private:
  struct Span {
    uint64_t runs_before, runs;
    Cycle from, end;
  };

  uint64_t capacity_;
  uint64_t pushed_ = 0, landed_ = 0;
  Fifo<Span> landings_;  ///< That a run may still await.
};

}  // namespace systole
