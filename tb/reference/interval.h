#pragma once

#include <cmath>
#include <span>

#include "tb/reference/reference_functions.h"

// What a correct vector unit may give: the functions in FP32, with their stated errors.
namespace systole::reference {

/// All that a number may be. From −∞ to ∞ it may be NaN as well.
struct Interval {
  Interval() = default;
  explicit Interval(double exact) : low(exact), high(exact) {}
  Interval(double least, double most) : low(least), high(most) {}
  static Interval anything() { return {-HUGE_VAL, HUGE_VAL}; }

  bool is_exact() const { return !(low < high); }  ///< NaN is.
  bool is_anything() const { return low == -HUGE_VAL && high == HUGE_VAL; }
  bool holds(double number) const {
    if (std::isnan(number)) return std::isnan(low) || is_anything();
    return low <= number && number <= high;
  }
  /// Each end moves outward by a share of itself, and then by `distance`.
  Interval widened(double share, double distance = 0) const {
    return {low * (low < 0 ? 1 + share : 1 - share) - distance,
            high * (high < 0 ? 1 - share : 1 + share) + distance};
  }

  double low = 0;
  double high = 0;
};

/// The most by which rounding to FP32 changes a normal number, as a share of it.
inline constexpr double kFp32Rounding = 0x1p-24;

Interval value_of(Function function, Interval a, Interval b, Interval c);
void values_of(Function function, const Rows<Interval>& rows, std::span<Interval> results);

}  // namespace systole::reference
