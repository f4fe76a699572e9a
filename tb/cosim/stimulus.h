#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "sc_models/numerics/dtype.h"
#include "tb/cosim/random.h"

// What a testbench feeds an array.
namespace systole {

enum class OperandMix : uint8_t {
  finite,   ///< Full-range, with sums that stay finite.
  special,  ///< Any bit pattern, and often a zero, subnormal, infinity, NaN or extreme.
};

struct TileStimulus {
  DType dtype = DType::int8;
  uint32_t depth = 1;
  std::vector<uint8_t> row_valid, col_valid;
  std::vector<uint32_t> preload;  ///< R × C, or empty to start from zero.
  /// depth × R and depth × C; or empty, to be drawn beat by beat as `values` says.
  std::vector<uint16_t> a, b;
  OperandMix values = OperandMix::finite;
};

/// How the other side of the handshakes behaves. Chances are for each cycle.
struct Traffic {
  bool overlap = true;
  uint32_t bubble_percent = 0;
  uint32_t late_preload_percent = 0;
  uint32_t back_pressure_percent = 0;
  uint32_t reset_percent = 0;
  uint32_t overlap_change_percent = 0;
};

struct Stimulus {
  Traffic traffic;
  uint64_t tiles = 0;
  /// Asked for each index in turn.
  std::function<TileStimulus(uint64_t index, Random&)> tile;
};

/// Every PE takes part.
TileStimulus whole_tile(uint32_t rows, uint32_t cols, DType dtype, uint32_t depth);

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
