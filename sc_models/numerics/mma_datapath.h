#pragma once

#include <cstdint>
#include <optional>

#include "sc_models/numerics/dtype.h"

namespace systole {

enum class MmaProfile : uint8_t { ieee, v100, a100, ada, h100, b200 };
/// Of a block's sum, to the result's bits. Terms are always cut toward zero as they are aligned.
enum class MmaRounding : uint8_t { truncate, nearest_even };

inline constexpr uint32_t kMostBlockLength = 64;
inline constexpr uint32_t kMostKeptBits = 40;

/// A profile, and what an architect has changed in it. 0 keeps the profile's own value.
struct MmaArithmetic {
  MmaProfile profile = MmaProfile::h100;
  uint32_t block_length = 0;
  uint32_t kept_bits = 0;
  uint32_t result_bits = 0;  ///< At most 23.
  MmaRounding rounding = MmaRounding::truncate;

  bool is_modified() const {
    return block_length != 0 || kept_bits != 0 || result_bits != 0 ||
           rounding != MmaRounding::truncate;
  }
};

/// How one output element is computed; docs/reference/numerics.md has the rules.
struct MmaDatapath {
  enum class Method : uint8_t {
    chain,  ///< The array's: an IEEE fused multiply-add, or a wrapping integer one, each k.
    aligned_blocks,   ///< Blocks of products are aligned, cut, added exactly and rounded.
    two_fp16_blocks,  ///< FP8 on b200: two aligned FP16 blocks, then an IEEE addition of c.
    integer_blocks,   ///< The exact sum of integer products, added to an FP32 with one rounding.
  };

  DType operand = DType::fp16;
  Method method = Method::chain;
  /// Products that are taken together. K may be split at multiples of it and nowhere else.
  uint32_t block_length = 1;
  // For the aligned blocks of the two methods that have them.
  uint32_t kept_bits = 0;
  uint32_t result_bits = 0;
  int least_exponent = 0;
  MmaRounding rounding = MmaRounding::truncate;
};

/// Nothing if the profile lacks the format, or `sum` is not a type that it adds into. Every profile
/// has the integers. Changes apply only where the profile has blocks of floats.
std::optional<MmaDatapath> mma_datapath(const MmaArithmetic& arithmetic, DType operand, DType sum);

}  // namespace systole
