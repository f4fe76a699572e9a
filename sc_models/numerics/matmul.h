#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

#include "sc_models/numerics/dtype.h"

namespace systole {

/// sums (m × n) = a (m × k) · b (k × n), on top of `sums` if `accumulate` and of zero otherwise.
/// Matrices are row-major, aligned to their element type; pitches count elements.
struct MatmulArgs {
  DType dtype = DType::int8;
  size_t m = 0, n = 0, k = 0;
  const void* a = nullptr;
  size_t a_pitch = 0;
  const void* b = nullptr;
  size_t b_pitch = 0;
  uint32_t* sums = nullptr;  ///< INT32 or FP32 bits.
  size_t sums_pitch = 0;
  bool accumulate = false;
};

/// The array's arithmetic at SIMD speed: the bits of mac() applied with k ascending, on every
/// SIMD target. An instance keeps its packing buffers between calls.
class MatmulKernel {
 public:
  MatmulKernel();
  ~MatmulKernel();
  void run(const MatmulArgs& args);

 private:
  std::unique_ptr<struct MatmulBuffers> packed_;
};

}  // namespace systole
