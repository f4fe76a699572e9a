#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <vector>

#include "sc_models/numerics/dtype.h"
#include "sc_models/numerics/functions.h"

namespace systole {

inline constexpr size_t kMostVectorAxes = 8;
inline constexpr size_t kMostVectorOperands = 6;
/// The unit keeps the statistics of so many rows from one part of them to the next.
inline constexpr uint64_t kMostOpenRows = 256;

/// How a program reaches a tensor. An element stands for (its own value − `zero`) · `scale`.
struct VectorAccess {
  DType dtype = DType::fp32;
  float scale = 1;
  std::array<uint64_t, kMostVectorAxes> strides{};  ///< In elements, for each axis of the loop.
  int8_t zero = 0;                                  ///< Only for INT8.
  bool operator==(const VectorAccess&) const = default;
};

/// Instructions that run in FP32 at each point of a loop nest, whose last `row_rank` axes make a
/// row. Results round to nearest even; integers saturate, and take NaN as 0. A lone `copy` between
/// equal types, scales and zeros keeps every bit, and a program that only adds, subtracts and
/// multiplies unscaled integers into INT32 is exact.
struct VectorProgram {
  std::vector<VectorAccess> operands;  ///< The first inputs.
  std::vector<float> constants;        ///< The other inputs.
  std::vector<Instruction> code;
  VectorAccess result;  ///< That of a reduction has no strides along a row.
  uint8_t rank = 0;
  uint8_t row_rank = 0;
  bool operator==(const VectorProgram&) const = default;
};

/// Rows that do not fit come in consecutive parts, all of them once in each sweep. Only the last
/// sweep writes results, and a reduction only with its last part. No bit depends on the cuts.
struct RowPart {
  uint64_t length = 0;  ///< Of a whole row; 0 where rows come whole.
  uint64_t first = 0;   ///< The place in its row of this part's first element.
  uint8_t sweep = 0;
  bool operator==(const RowPart&) const = default;
};

/// For a function that works on rows; 0 if it needs them whole.
constexpr uint8_t sweeps_of(Function function) {
  if (function == Function::rank) return 0;
  if (function == Function::rms_norm) return 2;
  return function >= Function::cumulative_sum ? 1 : 3;
}

/// One run of a program. Tensors may have any alignment, and those of 4 bits are packed.
struct VectorArgs {
  std::array<uint64_t, kMostVectorAxes> sizes{};
  std::array<const uint8_t*, kMostVectorOperands> operands{};
  uint8_t* result = nullptr;
  RowPart part;
};

/// The vector unit's arithmetic at SIMD speed, with the same bits on every target.
class VectorKernel {
 public:
  VectorKernel();
  ~VectorKernel();
  /// Returns how many results it clipped, as apply_epilogue() does.
  uint64_t run(const VectorProgram& program, const VectorArgs& args);

 private:
  std::unique_ptr<struct VectorBuffers> buffers_;
};

}  // namespace systole
