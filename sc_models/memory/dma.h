#pragma once

#include <algorithm>
#include <deque>
#include <systemc>
#include <variant>
#include <vector>

#include "sc_models/base/pool.h"
#include "sc_models/memory/completion.h"
#include "sc_models/memory/dma_patterns.h"
#include "sc_models/memory/finisher.h"
#include "sc_models/memory/look_up.h"
#include "sc_models/memory/sram_port.h"
#include "sc_models/memory/widener.h"
#include "sc_models/spec/device_config.h"
#include "sc_models/tlm/memory_port.h"

namespace systole {

/// Moves blocks between the memory and a core's SRAM, in bursts. Loads and stores are two in-order
/// streams, each with its own bus and burst buffers, which take turns at the memory port.
///
///     load:   request → answer → bus and banks → finished
///     store:  banks, epilogue and bus → request → answer → finished
///
/// A transfer on the chip has the SRAM where the others have the memory. Such a load reads as it
/// lands, so it sees what every load before it brought.
///
/// The bursts of a look-up only take its time, on stand-in rows. Its values move by debug
/// transport, as a load lands or once a store is answered, when all before it in its stream have
/// taken effect.
class Dma : public sc_core::sc_module {
 public:
  SramPort sram;

  Dma(const sc_core::sc_module_name& name, const DmaConfig& config, bool timing_only,
      const Clock& clock, MemoryPort& memory, Counters& counters);

  void begin_submission(size_t core, size_t cores) { look_up_.restart(core, cores); }
  /// Holds each bus below its width; 0 lifts that.
  void limit(uint64_t bytes_per_cycle) {
    bytes_per_cycle_ = config_.bytes_per_cycle;
    if (bytes_per_cycle > 0) bytes_per_cycle_ = std::min(bytes_per_cycle_, bytes_per_cycle);
  }
  void start(const Load& load);
  void start(const Gather& gather);
  void start(const Store& store);
  Completions& finished_loads() { return loads_.finished; }
  Completions& finished_stores() { return stores_.finished; }

  /// Does the work of cycle `now`, and returns the next cycle that it knows to have any.
  Cycle tick(Cycle now);

 private:
  using Transfer = std::variant<Load, Gather, Store>;

  struct Buffer : MemoryRequest {
    Transfer transfer;
    Piece piece;
    uint32_t element_bits = 8;  ///< In memory.
    std::vector<ElementRun> runs;
    std::vector<uint8_t> stand_in;  ///< For the burst of a look-up.
    Fault fault = Fault::none;      ///< Of a look-up's values.
    uint64_t clipped = 0;
    Caching caching = Caching::usual;
    bool on_chip = false;
    bool looks_up = false;
    bool ends_command = false;
  };

  struct Stream {
    struct Job {
      Transfer transfer;
      Cutter cutter;
      bool on_chip;
      uint64_t first_stand_in = 0;
    };

    /// Frees the oldest buffer, and reports its command if that ends with it.
    void retire(Cycle at);

    std::deque<Job> jobs;
    std::deque<Buffer*> in_use;  ///< Oldest first.
    Pool<Buffer> buffers;
    Completions finished;
    Cycle bus_free_at = 0;
    Completion command{};  ///< Of the oldest, so far.
  };

  // The first cycle in which each step can happen, as far as is known.
  Cycle load_request_at() const;
  Cycle load_landing_at() const;
  Cycle store_pickup_at() const;
  Cycle store_request_at() const;
  Cycle store_answer_at() const;

  void request_load(Cycle now);
  void land_load(Cycle now);
  void pick_up_store(Cycle now);
  void request_store(Cycle now);
  void retire_store(Cycle now);

  bool can_cut(const Stream& stream) const;
  Buffer& cut(Stream& stream, tlm::tlm_command command);
  void move_looked_up_values(Buffer& buffer, tlm::tlm_command command);
  Buffer& oldest_unsent_store() const;
  /// Returns how long it takes to read any scales.
  sc_core::sc_time reshape(Buffer& buffer);
  void transpose(Buffer& buffer);
  /// Adds the sums at `block` to the buffer. Their banks are busy until then.
  void add_sums(Buffer& buffer, const SramPort::Block& block, Landing landing);
  void count_bytes(const Buffer& buffer, uint64_t& off_chip_bytes);
  /// Returns how long it takes to read them.
  sc_core::sc_time finish_sums(const Store& store, Buffer& buffer);
  /// Holds a stream's bus for a buffer, or for the SRAM if that is slower; returns the former.
  Cycle occupy_bus(Stream& stream, const Buffer& buffer, const sc_core::sc_time& sram_time,
                   Cycle now);
  Cycle cycle_after(const sc_core::sc_time& delay) const;

  DmaConfig config_;
  uint64_t bytes_per_cycle_ = config_.bytes_per_cycle;
  bool timing_only_;
  const Clock& clock_;
  MemoryPort& memory_;
  Counters& counters_;
  Stream loads_, stores_;
  std::deque<Cycle> unsent_stores_;  ///< When each of the newest store buffers is full.
  bool stores_turn_ = false;
  LookUp look_up_;
  uint32_t unanswered_look_ups_ = 0;  ///< Store bursts, which no plain store may overtake.
  Finisher finisher_;
  Widener widener_;
  std::vector<uint32_t> sums_;
  std::vector<uint8_t> reshaped_;
};

}  // namespace systole
