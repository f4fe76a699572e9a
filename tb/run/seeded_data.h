#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "sc_models/numerics/dtype.h"

namespace systole {

/// An endless tensor of full-range values, any part of which can be made again at any time.
///  - `int4`, `int8`, `e4m3`, `e5m2` and `fp16`: every finite bit pattern.
///  - `bf16` and `tf32`: every sign and significand, from 2^-15 up to 2^17. Their whole range would
///    turn most sums into infinities, which check nothing.
///  - `int32` and `fp32`, which serve as a bias: up to about one product, so that it hides no sum.
class SeededTensor {
 public:
  SeededTensor() = default;
  /// Each `stream` of a seed is independent of the others. A bias is for products of `operand`.
  SeededTensor(DType dtype, uint64_t seed, uint64_t stream, DType operand = DType::int8);

  /// Gives the bytes from `offset` on, which must be a multiple of 8.
  void fill(uint64_t offset, std::span<uint8_t> bytes) const;

 private:
  DType dtype_ = DType::int8;
  uint64_t key_ = 0;
  unsigned bias_bits_ = 0;
};

/// A power of two that brings sums of `depth` seeded products well into the operands' own range.
float scale_for_seeded_sums(DType operand, uint64_t depth);

/// The same where `a` and `b` are each seeded in some type or, without one, an earlier layer's
/// output. Outputs then keep their size from layer to layer.
float scale_for_sums(DType operand, std::optional<DType> a, std::optional<DType> b, uint64_t depth,
                     bool relu);

}  // namespace systole
