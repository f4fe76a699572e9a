#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "sc_models/compute/array_pins.h"
#include "tb/cosim/functional_coverage.h"

namespace systole {

/// Predicts each tile's results from the beats that the array took, with the C library's fmaf and
/// no code of either array, and checks the rows that come out. It also covers the arithmetic.
class Scoreboard {
 public:
  Scoreboard(uint32_t rows, uint32_t cols, FunctionalCoverage& coverage)
      : rows_(rows), cols_(cols), coverage_(coverage) {}

  /// `preload` is R × C sums, or none.
  void begin_tile(uint64_t tile, DType dtype, const std::vector<uint32_t>& preload);
  void take_beat(uint64_t tile, const ArrayInputs& in);
  /// Throws ArrayError if it is wrong. A tile is forgotten after its last row.
  void check_row(uint64_t tile, size_t row, const std::vector<uint32_t>& results);
  void reset() { expected_.clear(); }

  /// Multiply-adds whose results have been checked.
  uint64_t macs() const { return macs_; }

 private:
  struct Expected {
    std::vector<uint32_t> sums;
    DType dtype;
    bool has_preload;
    uint64_t beats = 0;
    uint64_t macs = 0;
  };

  std::string where_else(const std::vector<uint32_t>& results) const;
  uint32_t integer_step(uint16_t a, uint16_t b, uint32_t sum);
  uint32_t float_step(DType dtype, uint16_t a, uint16_t b, uint32_t sum);
  void cover_finite_step(DType dtype, double product, float sum, float result);

  size_t rows_, cols_;
  FunctionalCoverage& coverage_;
  std::map<uint64_t, Expected> expected_;  ///< By the number of the tile.
  uint64_t macs_ = 0;
};

}  // namespace systole
