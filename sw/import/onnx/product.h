#pragma once

#include <string_view>

#include "sw/import/onnx/program.h"

// What the rules for matrix products, convolutions, attention and recurrence share.
namespace systole::onnx_reader {

Shape products(int64_t groups, int64_t m, int64_t n, int64_t k);
[[noreturn]] void refuse_pair(const Value& a, const Value& b);

/// NumPy's matmul. A batch axis that only one side has adds to that side's rows or columns.
Value multiply(Call& call, const Value& a, const Value& b, bool bias, std::string_view label = {});
/// The activation that ONNX Runtime's fused operators name.
Value activated(Call& call, const Value& x);
/// A sum on the vector unit. Throws InputError unless `term` broadcasts to `x`.
Value plus(Call& call, const Value& x, const Value& term);

}  // namespace systole::onnx_reader
