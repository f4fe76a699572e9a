#pragma once

#include <array>
#include <vector>

#include "sc_models/memory/dma_stream.h"
#include "sc_models/memory/load_converter.h"
#include "sc_models/memory/read_channel.h"
#include "sc_models/memory/run_queue.h"

namespace systole {

/// LOADs and GATHERs, a piece at a time:
///
///     address steps → memory → read channel → corner turn, if transposed → landing steps
///
/// All of a piece's values move in the cycle of its first step after the answer. One on the chip
/// reads then too, so it sees what every load before it brought.
class LoadDma {
 public:
  LoadDma(DmaContext& context, ReadChannel& channel);

  void start(const Load& load, Cycle now);
  void start(const Gather& gather, Cycle now) { stream_.push(gather, now); }
  Completions& finished() { return stream_.finished(); }

  /// Does all that is due by cycle `now`, but for sending.
  void advance(Cycle now);
  /// The next cycle in which that has work, as far as is known.
  Cycle advance_at() const;
  /// When the memory port may take its next transaction.
  Cycle send_at() const { return unsent_.empty() ? kNever : unsent_.front()->sendable_at; }
  void send(Cycle now);

 private:
  void address_pieces();
  void address(DmaBuffer& buffer);
  void land(DmaBuffer& buffer, Cycle now);
  /// Schedules the steps that take its beats, and any that follow. Returns the cycle after those.
  Cycle take_steps(const DmaBuffer& buffer, Cycle now);
  void take_ports(const PortWork& work, Cycle from);

  DmaContext& context_;
  ReadChannel& channel_;
  DmaStream stream_;
  LoadConverter converter_;
  RunQueue runs_;
  DmaBuffer* unaddressed_ = nullptr;  ///< It has been cut, and awaits room for its runs.
  Fifo<DmaBuffer*> unsent_;
  // The cycle after the latest step of each kind.
  Cycle beats_taken_at_ = 0;
  Cycle landed_at_ = 0;
  std::array<Cycle, 2> halves_free_at_{};  ///< Of the corner turn, the next to be filled first.
  bool latest_lands_alone_ = false;
};

}  // namespace systole
