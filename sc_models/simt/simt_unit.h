#pragma once

#include <deque>

#include "sc_models/simt/dispatcher.h"
#include "sc_models/simt/pipeline.h"

namespace systole {

/// A core's programmable part. It holds as many blocks of a grid as fit, and in each cycle issues
/// from the warps whose next instruction is ready.
class SimtUnit {
 public:
  SimtUnit(const EngineContext& context, Alarm& alarm, MemoryPort& memory, MmaEngine& mma,
           Dispatcher& dispatcher);

  /// The LAUNCH begins in cycle `now`, whose tick() is still to come.
  void start(const Launch& launch, Cycle now);
  /// Does the work of cycle `now`, and returns the next cycle that has any.
  Cycle tick(Cycle now) { return grid_ == nullptr ? kNever : work(now); }
  /// Issues no more, and finishes once the memory has answered.
  void cancel() { is_stopping_ = true; }

 private:
  Cycle work(Cycle now);
  Cycle next_step() const { return std::min(next_issue_, coalescer_.next_write_back()); }
  void run_ahead(Cycle now);
  void admit(size_t slot, uint64_t index, Cycle now);
  void retire_blocks(Cycle now);
  /// Returns the next cycle in which a warp may be able to issue.
  Cycle schedule(Cycle now);
  /// Once it has issued. Otherwise it goes last, so that no warp starves.
  bool keeps_its_place(const Warp& warp) const;
  void issue(Warp& warp, Cycle resource_ready, Cycle now);
  void count_stall(Wait cause, Cycle until);
  void stop(const Block& block, const ThreadFault& fault);
  void finish(Cycle now);

  SimtConfig config_;
  uint32_t core_, cores_;
  Counters& counters_;
  Completions& finished_;
  MemoryPort& memory_;
  Dispatcher& dispatcher_;
  Coalescer coalescer_;
  Pipeline pipeline_;

  RunningGrid* grid_ = nullptr;
  std::deque<Block> block_slots_;  ///< Kept, since a block's stores may outlive it.
  std::vector<size_t> occupied_slots_;
  std::vector<Warp*> warps_;  ///< In the order in which they are asked.
  size_t ended_blocks_ = 0;   ///< Those that wait for their last loads, before they retire.
  uint64_t issued_since_a_block_ended_ = 0;
  Cycle started_at_ = 0, counted_until_ = 0;
  Cycle stepped_until_ = 0, next_issue_ = 0;  ///< These may lie ahead of the present.
  bool is_stopping_ = false;
  Fault fault_ = Fault::none;
};

}  // namespace systole
