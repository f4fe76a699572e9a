#pragma once

#include <cstdint>
#include <optional>
#include <variant>
#include <vector>

#include "sc_models/spec/units.h"
#include "sw/ir/shapes.h"

namespace systole {

/// One layer, with its tensors at addresses in device memory. As matrices, D = A · B + C, where B,
/// C and D have their groups side by side; for a convolution A is the im2col view of the input.
struct Operation {
  Shape shape;  ///< A GemmShape or a ConvShape.
  DType dtype = DType::int8;
  uint64_t a = 0;
  uint64_t b = 0;
  uint64_t d = 0;
  std::optional<uint64_t> c;
  bool transpose_a = false;  ///< A lies as k × m. Not for a convolution.
  bool transpose_b = false;  ///< B lies as n × k. Not for a convolution.

  DType output_dtype = DType::int32;
  std::optional<uint64_t> bias;
  float scale = 1;
  bool relu = false;

  Unit unit = Unit::array;
  bool float_sums = false;

  std::optional<DType> narrow_b;  ///< B lies in this type, and is widened as it is loaded.
  /// The address is in the SRAM instead.
  bool a_on_chip = false, b_on_chip = false, d_on_chip = false;

  Arithmetic arithmetic() const { return {unit, dtype, float_sums}; }
  DType b_dtype() const { return narrow_b.value_or(dtype); }
  uint64_t a_bytes() const { return input_matrix(shape).transposed_if(transpose_a).bytes(dtype); }
  uint64_t b_bytes() const {
    return weight_matrix(shape).transposed_if(transpose_b).bytes(b_dtype());
  }
  uint64_t d_bytes() const { return output_matrix(shape).bytes(output_dtype); }
};

/// One layer for the vector unit, over dense tensors.
struct VectorOperation {
  struct Tensor {
    uint64_t address = 0;
    uint64_t bytes = 0;
    bool on_chip = false;
  };

  VectorShape shape;
  std::vector<Tensor> operands;
  Tensor result;
};

using AnyOperation = std::variant<Operation, VectorOperation>;

}  // namespace systole
