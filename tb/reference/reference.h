#pragma once

#include <cstdint>
#include <limits>
#include <optional>
#include <vector>

#include "sc_models/numerics/mma_datapath.h"
#include "sw/ir/shapes.h"
#include "tb/reference/windows.h"

namespace systole {

/// A product's data on the host, as dense matrices. `c` and `bias` may be empty, and `bias` has one
/// row or all.
struct ReferenceProblem {
  Shape shape;
  DType dtype = DType::int8;
  std::vector<uint8_t> a, b, c, bias;
  DType output_dtype = DType::int32;
  float scale = 1;
  bool relu = false;
  float ceiling = std::numeric_limits<float>::infinity();
  MmaDatapath datapath;          ///< A chain, as on the array, unless it is set.
  std::optional<DType> b_dtype;  ///< If it is not `dtype`.
  /// K has so many parts, each of a multiple of 64 but the last. Each is summed alone, the first
  /// from `c`, and then they are added in order.
  uint64_t parts = 1;
  bool bias_is_shift = false;                  ///< It is FP32, and is added after the scales.
  int8_t zero = 0;                             ///< Of INT8 outputs.
  int8_t padding = 0;                          ///< Around a convolution's images.
  std::vector<double> col_scales, row_scales;  ///< None, or one for each output.
};

/// The bytes that the device must produce, by plain loops over the definition. It shares no code
/// with the kernels, the number formats, the mapper or the DMA's im2col.
std::vector<uint8_t> reference_output(const ReferenceProblem& problem,
                                      const RowsDone& rows_done = {});

}  // namespace systole
