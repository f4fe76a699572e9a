#pragma once

#include <deque>
#include <optional>
#include <vector>

#include "sc_models/device/core.h"
#include "sc_models/memory/l2.h"

namespace systole {

/// What the cores do together: begin a submission, pass a barrier, and stop at a fault or a reset.
/// Its turn is the last of a cycle, so the cores act on its word in the next.
class Coordinator {
 public:
  /// `l2` may be null.
  Coordinator(Scheduler& scheduler, RegisterBlock& registers, CounterBlock& counters,
              Dispatcher& dispatcher, std::deque<Core>& cores, L2* l2);
  Coordinator(const Coordinator&) = delete;
  Coordinator& operator=(const Coordinator&) = delete;

  /// The next submission goes on from the last, and finds its scratch in the L2.
  void keep_l2() { keeps_l2_ = true; }

 private:
  void note_fault(size_t core);
  void tick(Cycle now);
  void begin_submission(Cycle now);
  void pass_barrier(Cycle now);
  /// True once the memory has all results. The cores wait for their stores until then.
  bool has_written_back(Cycle now);
  void stop(Cycle now);
  Counters take_sample();

  Alarm alarm_;
  RegisterBlock& registers_;
  CounterBlock& counters_;
  Dispatcher& dispatcher_;
  std::deque<Core>& cores_;
  L2* l2_;
  std::vector<Core*> active_;  ///< The first so many, which take part in the submission.
  size_t at_barrier_ = 0;      ///< So many cores, from the first, are known to be there.
  bool awaits_l2_ = false;
  bool keeps_l2_ = false;
  std::optional<size_t> faulted_core_;  ///< The submission's first.
};

}  // namespace systole
