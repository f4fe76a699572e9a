#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "sc_models/numerics/dtype.h"
#include "tb/cosim/random.h"
#include "tb/cosim/traffic.h"
#include "tb/verilated/rtl_parameters.h"

// What a testbench feeds an array.
namespace systole {

enum class OperandMix : uint8_t {
  finite,    ///< Full-range, with sums that stay finite.
  near_one,  ///< Of one size and never zero, so that no sum hides a product that is lost.
  special,   ///< Any bit pattern, and often a zero, subnormal, infinity, NaN or extreme.
};

struct TileStimulus {
  DType dtype = DType::int8;
  uint32_t depth = 1;
  std::vector<uint8_t> row_valid, col_valid;
  std::vector<uint32_t> preload;  ///< R × C, or empty to start from zero.
  /// depth × R and depth × C; or empty, to be drawn beat by beat as `values` says.
  std::vector<uint16_t> a, b;
  OperandMix values = OperandMix::finite;
  uint32_t lane_change_percent = 0;  ///< The chance of other rows in a beat, and of other columns.
};

struct Stimulus {
  Traffic traffic;
  uint64_t tiles = 0;
  /// Asked for each index in turn.
  std::function<TileStimulus(uint64_t index, Random&)> tile;
};

/// About as long as a beat is under way.
inline uint32_t span_cycles(const RtlParameters& array) {
  return array.rows + array.cols + array.float_stages;
}

/// Every PE takes part.
TileStimulus whole_tile(uint32_t rows, uint32_t cols, DType dtype, uint32_t depth);

/// Which rows or columns take part: often the first few, as at a matrix's edge, or all; sometimes
/// any, or none.
void draw_lanes(Random& random, std::vector<uint8_t>& valid);

/// The values at which arithmetic changes its behaviour, with both signs.
const std::vector<uint16_t>& corner_operands(DType dtype);
const std::vector<uint32_t>& corner_sums(DType dtype);

/// The bits of an INT8's lane above its own are noise.
uint16_t draw_operand(Random& random, DType dtype, OperandMix values);
uint32_t draw_sum(Random& random, DType dtype, OperandMix values);

/// For the float multiply-add: operands and a sum that cancel, tie, carry, underflow and overflow
/// far more often than random bits would.
uint16_t draw_hard_operand(Random& random, DType dtype);
uint32_t draw_hard_sum(Random& random, DType dtype, uint16_t a, uint16_t b);

}  // namespace systole
