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

Verdict compare(const std::vector<uint8_t>& got, const std::vector<uint8_t>& want, DType dtype,
                uint64_t cols) {
  Verdict verdict{.outputs = want.size() / row_bytes(dtype, cols) * cols};
  if (got == want) return verdict;
  const std::vector<uint32_t> ours = reference::elements_of(got, dtype, cols);
  const std::vector<uint32_t> theirs = reference::elements_of(want, dtype, cols);
  const uint32_t width = 2 + info(dtype).bits / 4;
  for (uint64_t i = 0; i < verdict.outputs; ++i) {
    if (ours.at(i) == theirs[i] || verdict.mismatches++ > 0) continue;
    verdict.first_mismatch = fmt::format("row {}, column {} is {:#0{}x} and should be {:#0{}x}",
                                         i / cols, i % cols, ours[i], width, theirs[i], width);
  }
  return verdict;
}

Fp64Error error_against(std::span<const double> exact, const std::vector<uint8_t>& got,
                        DType dtype) {
  const std::vector<uint32_t> outputs = reference::elements_of(got, dtype, exact.size());
  Fp64Error total;
  for (size_t i = 0; i < exact.size(); ++i) {
    const double error = std::abs(reference::decode(dtype, outputs[i]) - exact[i]);
    if (std::isfinite(error)) total += {1, error, error * error, exact[i] * exact[i]};
  }
  return total;
}

}  // namespace systole
