#pragma once

#include <cstdint>
#include <vector>

#include "sc_models/compute/array_pins.h"
#include "tb/cosim/random.h"

// How the other side of an array's handshakes behaves.
namespace systole {

/// When one channel holds back.
struct Stalls {
  uint32_t percent = 0;               ///< The chance in each cycle.
  std::vector<uint32_t> long_cycles;  ///< Further stalls, in turn. Each follows a transfer,
  uint32_t most_transfers_apart = 1;  ///< and so many at most lie between two.
};

enum class ReadyPolicy : uint8_t {
  at_once,
  after_valid,   ///< Only once it has seen the result on offer.
  when_blocked,  ///< Only once the array has stopped taking beats, and then for some rows.
};

struct Traffic {
  bool overlap = true;
  uint32_t overlap_change_percent = 0;
  Stalls beats, preloads, results;
  Stalls tiles;  ///< Of first beats only, so the open tiles go on.
  ReadyPolicy readiness = ReadyPolicy::at_once;
  /// If not, a tile begins in any free slot, though its last beat may then have to wait.
  bool ends_in_order = true;
  uint32_t out_of_turn_percent = 0;  ///< A first beat is offered where an open tile's is due.
  uint32_t reset_within_cycles = 0;  ///< See ResetSource. 0 means no resets.
};

/// Plays the Stalls of one channel.
class Staller {
 public:
  Staller(const Stalls& stalls, Random& random);

  bool stalls() { return is_in_long_stall() || random_.percent(stalls_.percent); }
  bool is_in_long_stall() const { return cycles_left_ > 0; }
  void stall_for(uint32_t cycles) { cycles_left_ = cycles; }
  void clock(bool transfers);

 private:
  const Stalls& stalls_;
  Random& random_;
  size_t long_stalls_ = 0;
  uint32_t transfers_left_;
  uint32_t cycles_left_ = 0;
};

/// Drives out_ready_i. Its stalls are counted in cycles in which a result waits.
class ResultSink {
 public:
  /// `span_cycles` is about as long as a tile is under way.
  ResultSink(const Traffic& traffic, uint32_t span_cycles, Random& random);

  bool is_ready();
  void clock(const ArrayInputs& in, const ArrayOutputs& out);

 private:
  ReadyPolicy readiness_;
  uint32_t span_cycles_;
  Random& random_;
  Staller staller_;
  bool result_waits_ = false;
  uint32_t blocked_cycles_ = 0;  ///< In which a result has waited, and no beat was taken.
  uint32_t rows_to_take_ = 0;
};

/// Drives the reset, for one cycle or many. What survives a reset shows only in later results, so
/// it mostly lets a tile or two come out, and then strikes within `reset_within_cycles`.
class ResetSource {
 public:
  ResetSource(const Traffic& traffic, Random& random);

  /// Call once a cycle. None begins unless `work_remains` to be done after it.
  bool resets(bool work_remains);
  bool is_over() const { return reset_left_ == 0; }
  void count_finished_tile() { tiles_left_ -= tiles_left_ > 0 ? 1 : 0; }

 private:
  uint32_t within_cycles_;
  Random& random_;
  uint32_t tiles_left_ = 0;
  uint32_t wait_left_;
  uint32_t reset_left_ = 0;
};

}  // namespace systole
