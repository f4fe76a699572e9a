#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

#include "sc_models/numerics/mma_datapath.h"
#include "sw/ir/shapes.h"

namespace systole {

/// One layer's data on the host, as it lies in device memory. `c` and `bias` may be empty.
struct ReferenceProblem {
  Shape shape;
  DType dtype = DType::int8;
  std::vector<uint8_t> a, b, c, bias;
  DType output_dtype = DType::int32;
  float scale = 1;
  bool relu = false;
  MmaDatapath datapath;  ///< A chain, as on the array, unless it is set.
  /// Where they are known, the operands' values before they were rounded to `dtype`.
  std::vector<double> unrounded_a, unrounded_b;
  std::optional<DType> b_dtype;  ///< If it is not `dtype`.
};

/// Told how many rows of the output are finished.
using RowsDone = std::function<void(uint64_t)>;

/// The bytes that the device must produce, by plain loops over the definition. It shares no code
/// with the kernels, the number formats, the mapper or the DMA's im2col.
std::vector<uint8_t> reference_output(const ReferenceProblem& problem,
                                      const RowsDone& rows_done = {});

/// The same outputs in FP64, with no rounding to an output type.
std::vector<double> fp64_output(const ReferenceProblem& problem, const RowsDone& rows_done = {});

}  // namespace systole
