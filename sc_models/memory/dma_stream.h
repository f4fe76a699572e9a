#pragma once

#include <deque>
#include <variant>
#include <vector>

#include "sc_models/base/fifo.h"
#include "sc_models/base/pool.h"
#include "sc_models/memory/bank_ports.h"
#include "sc_models/memory/completion.h"
#include "sc_models/memory/dma_steps.h"
#include "sc_models/memory/look_up.h"
#include "sc_models/memory/sram_port.h"
#include "sc_models/tlm/memory_port.h"

namespace systole {

/// What a core's two DMAs share.
struct DmaContext {
  DmaConfig config;
  bool timing_only;
  MemoryPort& memory;
  SramPort& sram;
  Counters& counters;
  StepCounter steps;
  LookUp look_up{};
  BankPorts banks{};
};

using Transfer = std::variant<Load, Gather, Store>;

/// Where the pieces of a command's dense block lie in local memory.
struct LocalBlock {
  uint64_t address;
  uint64_t cols;
  uint32_t element_bits;

  SramPort::Block locate(const Piece& piece) const {
    const uint64_t pitch_bytes = row_bytes(element_bits, cols);
    return {address + piece.row * pitch_bytes + row_bytes(element_bits, piece.col),
            row_bytes(element_bits, piece.cols), piece.rows, pitch_bytes};
  }
};

/// A piece in flight, and its transaction to the memory.
struct DmaBuffer : MemoryRequest {
  Transfer transfer;
  Piece piece;
  Runs runs;
  PieceSteps steps;
  std::vector<uint8_t> stand_in;  ///< For the transaction of a look-up.
  uint32_t indices = 0;           ///< Those that it looks up.
  Cycle first_step_at = 0;        ///< Its first run has arrived, and a buffer is free.
  Cycle sendable_at = 0;
  Fault fault = Fault::none;  ///< Of a look-up's values.
  uint64_t clipped = 0;
  bool on_chip = false;
  bool begins_command = false;
  bool ends_command = false;

  /// The cycles that pass between its runs.
  Cycle index_cycles() const;
};

/// What loads and stores have alike: an address generator that cuts commands into pieces, and the
/// buffers in which those are in flight, all in order. A piece can be cut as soon as it is known
/// when its buffer will be free, and bears the cycle of its first step.
///
/// The transactions of a look-up only take its time, on stand-in rows. Its values move by debug
/// transport, when all before it in the stream have taken effect.
class DmaStream {
 public:
  explicit DmaStream(DmaContext& context);

  /// The command is offered in cycle `now`.
  void push(const Transfer& transfer, Cycle now);

  bool can_cut() const;
  /// Call end_steps() before the next.
  DmaBuffer& cut();
  /// Tells the cycle after the step that takes the latest piece's last run.
  void end_steps(Cycle end) { generator_free_at_ = end; }

  /// Null if none is in flight.
  DmaBuffer* oldest() const { return in_flight_.empty() ? nullptr : in_flight_.front(); }
  /// Likewise, of those for which `matches` holds.
  const DmaBuffer* oldest(const auto& matches) const {
    for (uint32_t place = 0; place < in_flight_.size(); ++place) {
      if (matches(*in_flight_[place])) return in_flight_[place];
    }
    return nullptr;
  }
  /// Reads a look-up's indices, and puts their rows in place of the stand-ins.
  void look_up_rows(DmaBuffer& buffer);
  void move_by_debug(DmaBuffer& buffer, tlm::tlm_command command);
  /// Counts its use of the banks, and its bytes and beats in the given counters.
  void count(const DmaBuffer& buffer, uint64_t& off_chip_bytes, uint64_t& bus_cycles);
  /// The oldest buffer is free from `free_at` on. A command that ends with it does at `finish_at`.
  void retire(Cycle free_at, Cycle finish_at);

  Completions& finished() { return finished_; }
  /// Of the latest command that has retired.
  Cycle latest_finish() const { return latest_finish_; }

 private:
  struct Job {
    Transfer transfer;
    Cutter cutter;
    Cycle offered_at;
    uint32_t setup_cycles;
    uint64_t first_stand_in;
    bool awaits_earlier_loads;  ///< They may bring its indices.
    bool has_begun = false;
  };

  Cycle first_run_at(const Job& job) const;
  void describe_transaction(DmaBuffer& buffer) const;

  DmaContext& context_;
  std::deque<Job> jobs_;
  Cycle generator_free_at_ = 0;
  Fifo<Cycle> free_at_;  ///< Of the buffers that are not in flight.
  Fifo<DmaBuffer*> in_flight_;
  Pool<DmaBuffer> buffers_;
  Completion command_;  ///< Of the oldest, so far.
  Completions finished_;
  Cycle latest_finish_ = 0;
};

}  // namespace systole
