#include "tb/reference/verdict.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "tb/reference/reference_formats.h"

namespace systole {

double Fp64Error::rms() const {
  return outputs == 0 ? 0 : std::sqrt(squared_errors / static_cast<double>(outputs));
}

double Fp64Error::relative_rms() const {
  return squared_errors == 0 ? 0 : std::sqrt(squared_errors / squared_values);
}

Fp64Error& Fp64Error::operator+=(const Fp64Error& other) {
  outputs += other.outputs;
  largest = std::max(largest, other.largest);
  squared_errors += other.squared_errors;
  squared_values += other.squared_values;
  return *this;
}

Verdict compare(std::span<const uint32_t> got, std::span<const uint32_t> want, DType dtype,
                uint64_t cols) {
  Verdict verdict{.outputs = want.size()};
  const uint32_t width = 2 + info(dtype).bits / 4;
  for (uint64_t i = 0; i < want.size(); ++i) {
    if (got[i] == want[i] || verdict.mismatches++ > 0) continue;
    verdict.first_mismatch = fmt::format("row {}, column {} is {:#0{}x} and should be {:#0{}x}",
                                         i / cols, i % cols, got[i], width, want[i], width);
  }
  return verdict;
}

Fp64Error error_against(std::span<const double> exact, std::span<const uint32_t> got, DType dtype,
                        double scale) {
  Fp64Error total;
  for (size_t i = 0; i < exact.size(); ++i) {
    const double error = std::abs(reference::decode(dtype, got[i]) * scale - exact[i]);
    if (std::isfinite(error)) total += {1, error, error * error, exact[i] * exact[i]};
  }
  return total;
}

}  // namespace systole
