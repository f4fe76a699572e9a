#pragma once

#include "sw/import/onnx/value.h"

// Between ONNX's element types. A real tensor lies in the run's type, whatever the file calls it.
namespace systole::onnx_reader {

/// As `Cast`. `saturates` is for floats of 8 bits.
Value cast(const Value& x, const ElementType& to, bool saturates = true);
/// Integers of 16 bits or fewer wrap around into the range of their type.
Value wrapped(const Value& x);

/// Scales and zero points broadcast to `x`. Types of 8 bits or fewer then lie in a byte.
Value quantise(const Value& x, const Value& scale, const std::optional<Value>& zero,
               const ElementType& to);
/// `block` is that of Quantised.
Value dequantise(const Value& x, const std::optional<Value>& scale,
                 const std::optional<Value>& zero, uint64_t block = 0);

/// Bytes that hold numbers of `bits` each, the lowest bits first, with a longer last axis.
Value unpacked(const Value& bytes, uint32_t bits);

}  // namespace systole::onnx_reader
