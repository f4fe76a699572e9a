#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "sc_models/numerics/dtype.h"
#include "sc_models/numerics/functions.h"
#include "sc_models/numerics/sparsity.h"

namespace systole {

/// The engines of a core.
enum class Unit : uint8_t { array, mma };

inline constexpr std::array<std::string_view, 2> kUnitNames{"array", "mma"};

/// The MMA unit works on fragments of 16 × 8 sums and 256 bits of depth, not counting pruned
/// weights.
namespace fragment {

inline constexpr uint32_t kRows = 16;
inline constexpr uint32_t kCols = 8;
constexpr uint32_t depth(DType dtype, bool is_sparse = false) {
  return 256 / info(dtype).bits * (is_sparse ? sparse::kGain : 1);
}
/// What any fragment costs of mma.macs_per_cycle, which counts 16-bit MACs.
inline constexpr uint32_t kCost = kRows * kCols * depth(DType::fp16);

}  // namespace fragment

/// A choice of engine and types.
struct Arithmetic {
  Unit unit = Unit::array;
  DType dtype = DType::int8;
  bool float_sums = false;  ///< For integers on the MMA unit: add into FP32.
  bool is_sparse = false;   ///< On the MMA unit: B keeps two of every four along K.

  constexpr DType sum_dtype() const { return float_sums ? DType::fp32 : sum_type(dtype); }
};

}  // namespace systole
