#pragma once

#include <cstdint>
#include <vector>

#include "sc_models/base/divisor.h"
#include "sc_models/tlm/clock.h"

namespace systole {

/// Timing of word-interleaved SRAM banks: each serves one word a cycle, first come first served.
class SramBanks {
 public:
  SramBanks(uint32_t banks, uint32_t word_bytes)
      : banks_(banks), word_bytes_(word_bytes), free_at_(banks) {}

  /// Queues the words of a run that arrives in cycle `now`; returns the cycle after its last.
  Cycle access(uint64_t address, uint64_t bytes, Cycle now);

 private:
  Divisor banks_;
  Divisor word_bytes_;
  std::vector<Cycle> free_at_;
};

}  // namespace systole
