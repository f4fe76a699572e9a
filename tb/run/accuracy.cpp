#include "tb/run/accuracy.h"

#include <algorithm>
#include <cmath>

namespace systole {

Deviation Deviation::of(std::span<const double> got, std::span<const double> exact) {
  Deviation total;
  for (size_t i = 0; i < exact.size(); ++i) {
    const double error = got[i] - exact[i];
    if (std::isfinite(exact[i])) total += {1, error * error, exact[i] * exact[i]};
  }
  return total;
}

double Deviation::relative_error() const {
  if (values > 0 && squared_errors == 0) return 0;
  const double error = std::sqrt(squared_errors / squared_values);
  return error < kWorstFigure ? error : kWorstFigure;
}

double Deviation::sqnr_db() const {
  return std::min(0 - 20 * std::log10(relative_error()), kExactDb);
}

Deviation& Deviation::operator+=(const Deviation& other) {
  values += other.values;
  squared_errors += other.squared_errors;
  squared_values += other.squared_values;
  return *this;
}

}  // namespace systole
