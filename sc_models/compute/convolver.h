#pragma once

#include <cstdint>
#include <vector>

#include "sc_models/memory/sram_port.h"
#include "sc_models/spec/footprint.h"

namespace systole {

/// Computes the values of CONVOLVEs, and keeps its buffers from one to the next.
class Convolver {
 public:
  void run(const Convolve& convolve, SramPort& sram);

 private:
  /// Rows that begin `pitch_bytes` apart, and the elements that are wanted of each.
  struct Rows {
    uint64_t count, pitch_bytes, first_col, cols;
  };

  /// Makes `values` the rows as dense FP32, with room for one more.
  void decode(SramPort& sram, const Extent& block, const Rows& rows, DType dtype,
              std::vector<float>& values);
  /// Points `taps_` at the pixels of an output's window.
  void find_window(const Convolve& convolve, uint64_t output);

  std::vector<uint8_t> copy_, unpacked_;
  std::vector<float> pixels_, weights_;
  std::vector<const float*> taps_;
  std::vector<uint32_t> sums_;
};

}  // namespace systole
