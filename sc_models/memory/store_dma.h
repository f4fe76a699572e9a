#pragma once

#include "sc_models/memory/dma_stream.h"
#include "sc_models/memory/finisher.h"

namespace systole {

/// STOREs, a piece at a time:
///
///     steps through the banks and the output stage → memory → responses
///
/// Loads can delay the steps until the last is done. So their end is settled only afterwards, and
/// needs no event of its own.
class StoreDma {
 public:
  explicit StoreDma(DmaContext& context) : context_(context), stream_(context) {}

  void start(const Store& store, Cycle now);
  Completions& finished() { return stream_.finished(); }

  /// Does all that is due by cycle `now`, but for sending.
  void advance(Cycle now);
  /// The next cycle in which that has work, as far as is known.
  Cycle advance_at() const;
  /// When the memory port may take its next transaction.
  Cycle send_at() const;
  void send(Cycle now);

 private:
  void read_values(DmaBuffer& buffer);
  /// The cycle after the last step of the piece in hand, if no more loads come.
  Cycle end_of_steps() const;
  /// The next unsent piece, if it is on the chip or not as asked.
  const DmaBuffer* next_unsent(bool on_chip) const;
  void retire(DmaBuffer& buffer);

  DmaContext& context_;
  DmaStream stream_;
  Finisher finisher_;
  DmaBuffer* stepping_ = nullptr;
  Fifo<DmaBuffer*> unsent_;
  Fifo<DmaBuffer*> plain_sent_;  ///< To the memory, with no look-up, and not yet retired.
  Cycle responded_at_ = 0;       ///< The cycle after the latest response.
};

}  // namespace systole
