#pragma once

#include <cstdint>
#include <vector>

#include "sc_models/memory/dma_patterns.h"
#include "sc_models/memory/sram_port.h"

namespace systole {

/// The output stage: turns a piece of a STORE's sums into its results.
class Finisher {
 public:
  /// Reads the sums of `piece`, and what it lacks of the bias and scales.
  void read(const Store& store, const Piece& piece, SramPort& sram);
  /// Finishes what it has read, and leaves types of 4 bits unpacked. Returns how many it clipped.
  uint64_t finish(const Store& store, const Piece& piece, uint8_t* results);

 private:
  std::vector<uint32_t> sums_, bias_;
  std::vector<float> col_scales_, run_scales_, row_scales_;
};

}  // namespace systole
