#pragma once

#include <deque>
#include <map>

#include "sc_models/base/pool.h"
#include "sc_models/simt/atomic_unit.h"

namespace systole {

/// A core's way to global memory. It cuts a warp's access into segments, sends them in order, one
/// burst each, and gives the answers to the registers.
class Coalescer {
 public:
  Coalescer(const SimtConfig& config, Alarm& alarm, MemoryPort& port, AtomicUnit& atomics,
            Counters& counters)
      : capacity_(config.segments_in_flight),
        return_cycles_(config.shared_cycles),
        alarm_(alarm),
        port_(port),
        atomics_(atomics),
        counters_(counters) {}

  bool is_idle() const { return held_ == 0; }

  // The warps' side.

  /// The cycle from which it has had room for another access; kNever if it has none.
  Cycle accepts_from() const { return held_ < capacity_ ? accepts_from_ : kNever; }
  /// Queues the lanes that point to global memory, and returns their segments.
  uint32_t access(const Issue& issue, const Addresses& addresses);
  /// Ends the accesses whose answers have crossed the core by cycle `now`.
  void write_back(Cycle now);
  Cycle next_write_back() const { return returning_.empty() ? kNever : returning_.front()->from; }

  // The memory's side.

  void receive(Cycle now);
  void send(Cycle now);
  Cycle next_cycle(Cycle now) const;
  /// True once, after the memory has refused a burst.
  bool take_refusal() { return std::exchange(refused_, false); }

  // The atomic unit's side.

  /// Sends the segment's burst, ahead of the queue.
  void carry(Segment& segment, Cycle from);
  void deliver(Segment& segment, Cycle at);

 private:
  void fill(Segment& segment, const Issue& issue);
  bool must_wait(const Segment& segment) const;
  void transmit(Segment& segment, Cycle now);
  void start_return(Segment& segment, Cycle now);
  void finish(Segment& segment, Cycle now);

  uint32_t capacity_;
  Cycle return_cycles_;
  Alarm& alarm_;
  MemoryPort& port_;
  AtomicUnit& atomics_;
  Counters& counters_;
  Pool<Segment> pool_;
  uint32_t held_ = 0;
  Cycle accepts_from_ = 0;
  std::deque<Segment*> queued_;
  bool queue_is_blocked_ = false;  ///< Until something in flight has been answered.
  std::multimap<Cycle, Segment*> carried_;
  std::vector<Segment*> in_flight_;
  uint32_t batched_in_flight_ = 0;
  Answers answers_;
  std::deque<Segment*> returning_;
  bool refused_ = false;
};

}  // namespace systole
