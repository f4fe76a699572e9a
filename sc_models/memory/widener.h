#pragma once

#include <cstdint>
#include <vector>

#include "sc_models/memory/dma_patterns.h"
#include "sc_models/memory/sram_port.h"

namespace systole {

/// Widens a piece of a LOAD's elements, with the scales of their groups if it has any.
/// A piece is given as it lands.
class Widener {
 public:
  /// Reads the scales and zero points that `piece` needs.
  void read(const Load& load, const Piece& piece, SramPort& sram);
  /// With what it has read. Types of 4 bits come unpacked. Returns how many values it clipped.
  uint64_t widen(const Load& load, const Piece& piece, const uint8_t* narrow, uint8_t* wide);

 private:
  /// The part of a LOAD's scales, or zero points, that one piece needs.
  class Patch {
   public:
    void read(const Load& load, const Piece& piece, uint32_t address, DType dtype, SramPort& sram);
    /// A value for each column of the piece: that of its group in this `row`, times `sign`.
    const float* spread(const Load& load, const Piece& piece, uint64_t row, float sign);

   private:
    DType dtype_ = DType::fp16;
    uint64_t first_col_ = 0, cols_ = 0, pitch_bytes_ = 0;
    std::vector<uint8_t> bytes_, unpacked_;
    std::vector<float> by_group_, by_col_;
  };

  Patch scales_, zeros_;
};

}  // namespace systole
