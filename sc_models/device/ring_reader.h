#pragma once

#include <deque>
#include <variant>

#include "sc_models/device/register_block.h"
#include "sc_models/memory/read_channel.h"
#include "sc_models/spec/descriptors.h"
#include "sc_models/tlm/memory_port.h"

namespace systole {

/// Fetches descriptors from the ring, a few ahead of their use, and decodes them.
class RingReader {
 public:
  using Decoded = std::variant<Command, Fault>;
  struct Fetched {
    Decoded descriptor;
    Cycle last_beat_at;
  };

  RingReader(const DmaConfig& dma, size_t core, RegisterBlock& registers, MemoryPort& memory,
             ReadChannel& channel, Counters& counters);

  /// Takes in a fetch that has been answered.
  void receive(Cycle now);
  /// Begins a fetch if one is due.
  void fetch(Cycle now);
  /// Gives the memory port a fetch that is ready for it.
  void send(Cycle now);
  /// The first cycle in which receive() or send() has work.
  Cycle next_cycle() const;

  bool fetching() const { return phase_ != Phase::idle; }
  /// The ring or the buffer holds a descriptor.
  bool has_work() const;
  /// Those that have yet to end their check, oldest first.
  std::deque<Fetched>& buffer() { return buffer_; }
  const std::deque<Fetched>& buffer() const { return buffer_; }

 private:
  enum class Phase : uint8_t { idle, asking, waiting, crossing };

  void decode_batch(Cycle first_beat_at);

  uint64_t batch_;
  size_t core_;
  RegisterBlock& registers_;
  MemoryPort& memory_;
  ReadChannel& channel_;
  Counters& counters_;
  MemoryRequest request_;
  uint64_t address_ = 0;
  Phase phase_ = Phase::idle;
  Cycle phase_end_ = 0;  ///< The earliest, while it is asking or crossing.
  std::deque<Fetched> buffer_;
};

}  // namespace systole
