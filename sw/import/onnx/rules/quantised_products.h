#pragma once

#include <optional>

#include "sw/import/onnx/value.h"
#include "sw/ir/shapes.h"

namespace systole::onnx_reader {

/// `scale` · A · B + `bias`, with the operands as the graph's product or convolution takes them.
struct Multiplication {
  Value a, b;
  std::optional<Value> bias;  ///< A constant, with a value for each column.
  double scale = 1;
  std::optional<ConvShape> convolution;
};

/// On the file's own narrow numbers: those of both operands, or of the weights alone. Nothing if
/// the file has none that an engine can take, or the user has asked for other types.
std::optional<Value> quantised_product(const Multiplication& product);

}  // namespace systole::onnx_reader
