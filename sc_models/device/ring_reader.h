#pragma once

#include <deque>
#include <variant>

#include "sc_models/device/register_block.h"
#include "sc_models/spec/descriptors.h"
#include "sc_models/tlm/memory_port.h"

namespace systole {

/// Fetches descriptors from the ring, a few ahead of their use, and decodes them.
class RingReader {
 public:
  using Fetched = std::variant<Command, Fault>;

  RingReader(const DmaConfig& dma, size_t core, RegisterBlock& registers, MemoryPort& memory,
             Counters& counters);

  /// Takes in a fetch that has been answered.
  void receive(Cycle now);
  /// Starts a fetch if one is due.
  void fetch(Cycle now);
  /// The first cycles in which those two have work.
  Cycle receive_at() const { return fetching_ > 0 ? request_.answered_at : kNever; }
  Cycle fetch_at() const;

  bool fetching() const { return fetching_ > 0; }
  /// The ring or the buffer holds a descriptor.
  bool has_work() const;
  /// Oldest first.
  std::deque<Fetched>& buffer() { return buffer_; }

 private:
  uint64_t batch_;
  size_t core_;
  RegisterBlock& registers_;
  MemoryPort& memory_;
  Counters& counters_;
  MemoryRequest request_;
  uint64_t fetching_ = 0;
  std::deque<Fetched> buffer_;
};

}  // namespace systole
