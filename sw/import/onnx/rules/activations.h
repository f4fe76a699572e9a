#pragma once

#include <string_view>

#include "sw/import/onnx/call.h"

namespace systole::onnx_reader {

/// A function of one tensor, which other operators can name as well.
struct Activation {
  std::string_view name;
  Value (*of)(const Value& x, double alpha, double beta);
  size_t parameters = 0;
  double alpha = 0, beta = 0;  ///< By default.
  bool operator==(const Activation&) const = default;
};

/// In any letter case. Throws InputError.
const Activation& activation_named(std::string_view name);

/// After the activation that one of ONNX Runtime's fused products names, if any.
Value activated(const Call& call, const Value& x);

}  // namespace systole::onnx_reader
