#pragma once

#include <array>
#include <cstdint>
#include <optional>

#include "sc_models/base/fifo.h"
#include "sc_models/spec/descriptors.h"
#include "sc_models/spec/footprint.h"
#include "sc_models/tlm/clock.h"

namespace systole {

/// The four in-order queues of one submission: which command may start, and what it waits for.
/// Commands of a queue start in order and finish in order, and several may be running, but
/// for the vector queue.
class CommandQueues {
 public:
  struct Entry {
    Command command;
    uint64_t place = 0;  ///< In the submission.
    Footprint footprint;
    uint64_t layer = 0;  ///< Which of the submission's samples counts what it clips.
    Cycle queued_at = 0;
    Cycle started_at = 0;
  };

  explicit CommandQueues(uint32_t depth) : depth_(depth) {}

  /// The first cycle in which a command's check may end; kNever while the queue is full.
  Cycle room_at(Queue queue) const {
    return lanes_[queue].entries.size() < depth_ ? lanes_[queue].room_at : kNever;
  }
  /// Its check ends in cycle `now`. It takes up room from then on, and is queued a little later.
  void push(const Command& command, Cycle now);
  uint64_t pushed() const { return pushed_; }

  /// The next command to start, if one has been pushed. Entries move at the next push().
  const Entry* next(Queue queue) const;
  /// The earlier of those of the compute and vector queues.
  const Entry* next_of_units() const;
  /// The first queue whose count `entry` still waits for.
  std::optional<Queue> awaited(const Entry& entry) const;
  /// When it is offered to its unit; kNever while it waits.
  Cycle offered_at(const Entry& entry) const;
  /// An earlier command that has not finished with SRAM which `entry` needs.
  const Entry* racing(const Entry& entry) const;

  void start(Queue queue, Cycle cycle) {
    lanes_[queue].entries[lanes_[queue].running++].started_at = cycle;
  }
  size_t running(Queue queue) const { return lanes_[queue].running; }
  bool any_running() const;
  /// Ends the oldest running command and returns it.
  Entry finish(Queue queue, Cycle now);

 private:
  struct Lane {
    Fifo<Entry> entries;  ///< Those that run come first.
    uint32_t running = 0;
    uint32_t finished = 0;
    Fifo<Cycle> latest_finishes;  ///< All that may still delay a start.
    Cycle room_at = 0;

    uint32_t pushed() const { return finished + entries.size(); }
  };

  uint32_t depth_;
  std::array<Lane, kQueues.size()> lanes_;
  uint64_t pushed_ = 0;
  uint64_t layer_ = 0;
  Unit engine_ = Unit::array;     ///< Of the latest MATMUL.
  uint32_t through_barrier_ = 0;  ///< The compute queue's count, up to its latest barrier.
  uint32_t through_launch_ = 0;
};

}  // namespace systole
