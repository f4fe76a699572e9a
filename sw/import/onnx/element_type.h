#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "sc_models/numerics/dtype.h"
#include "sc_models/numerics/encoding.h"
#include "sw/ir/graph.h"

namespace systole::onnx_reader {

/// One of ONNX's TensorProto.DataType.
struct ElementType {
  int64_t code;
  std::string_view name;
  Kind kind;
  uint32_t bits;
  std::optional<Encoding> encoding;
  std::optional<DType> dtype;  ///< What a product of such elements runs in.
  /// Of integers, and of floats of 8 bits or fewer.
  double lowest = 0, highest = 0;
  int mantissa_bits = 0, least_exponent = 0;

  bool is_narrow() const { return bits <= 8 && kind != Kind::boolean; }
};

/// Throws InputError for strings, complex numbers and the like.
const ElementType& element_type(int64_t code);
/// `float`, `int64` or `bool`.
const ElementType& usual_type(Kind kind);
const ElementType& uint8_type();
const ElementType& uint4_type();

}  // namespace systole::onnx_reader
