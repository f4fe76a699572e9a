#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>

#include "sc_models/numerics/dtype.h"

namespace systole {

/// How far float outputs lie from the same computation in FP64, where both are finite.
struct Fp64Error {
  uint64_t outputs = 0;
  double largest = 0;
  double squared_errors = 0;
  double squared_values = 0;

  double rms() const;
  /// The RMS error over the RMS of the FP64 values.
  double relative_rms() const;
  Fp64Error& operator+=(const Fp64Error& other);
};

/// How a layer's output compared with the references.
struct Verdict {
  uint64_t outputs = 0;
  uint64_t mismatches = 0;
  std::string first_mismatch;
  std::optional<Fp64Error> error;  ///< Of a product with float outputs.
};

/// Compares elements of `dtype` bit for bit, `cols` to a row.
Verdict compare(std::span<const uint32_t> got, std::span<const uint32_t> want, DType dtype,
                uint64_t cols);
/// Each element of `got` stands for its own value times `scale`.
Fp64Error error_against(std::span<const double> exact, std::span<const uint32_t> got, DType dtype,
                        double scale);

}  // namespace systole
