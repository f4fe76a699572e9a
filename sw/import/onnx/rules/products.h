#pragma once

#include "sw/import/onnx/value.h"

namespace systole::onnx_reader {

[[noreturn]] void refuse_pair(const Value& a, const Value& b);

/// Counts the graph's last node, a product of such operands, towards the type that the model
/// states.
void count_macs(Emitter& emitter, DType operands);
void count_macs(const Value& a, const Value& b);

/// It is a constant with a value for each of `columns`, which a product's store can add.
bool is_bias(const Value& term, uint64_t columns);
/// Refuses a term that would make the sum larger than `x`.
Value plus(const Value& x, const Value& term);

/// `scale` · NumPy's matmul + `term`.
Value multiply(const Value& a, const Value& b, const std::optional<Value>& term = {},
               double scale = 1);

}  // namespace systole::onnx_reader
