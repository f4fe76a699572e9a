#include "tb/reference/interval.h"

#include <algorithm>
#include <array>
#include <limits>
#include <vector>

namespace systole::reference {
namespace {

using IntervalRow = std::span<const Interval>;

/// An elementary function's result may be off by this share, for an argument that is off by as
/// much.
constexpr double kFunctionError = 16 * kFp32Rounding;
constexpr double kLeastNormal = std::numeric_limits<float>::min();
constexpr double kLargestFloat = std::numeric_limits<float>::max();

double to_float(double number) {
  // GCC 12 drops the rounding where it vectorises two such conversions.
  const volatile auto rounded = static_cast<float>(number);
  return rounded;
}

Interval in_fp32(Interval x) { return {to_float(x.low), to_float(x.high)}; }
double magnitude_of(Interval x) { return std::max(std::abs(x.low), std::abs(x.high)); }

/// Where a function that is monotonic on either side of 0 can have its extremes.
class Extremes {
 public:
  explicit Extremes(Interval x) : points_{x.low, x.high, 0, NAN} {
    if (!x.is_exact()) count_ = x.is_anything() ? 4 : 2 + (x.low < 0 && x.high > 0);
  }
  const double* begin() const { return points_.data(); }
  const double* end() const { return points_.data() + count_; }

 private:
  std::array<double, 4> points_;
  size_t count_ = 1;
};

Interval at_extremes(Function function, Interval a, Interval b = {}, Interval c = {}) {
  if (a.low == a.high && b.low == b.high && c.low == c.high)
    return Interval(value_of(function, a.low, b.low, c.low));
  Interval result(HUGE_VAL, -HUGE_VAL);
  bool has_nan = false;
  for (const double x : Extremes(a)) {
    for (const double y : Extremes(b)) {
      for (const double z : Extremes(c)) {
        const double value = value_of(function, x, y, z);
        has_nan |= std::isnan(value);
        result = {std::min(result.low, value), std::max(result.high, value)};
      }
    }
  }
  if (!has_nan) return result;
  return result.low > result.high ? Interval(NAN) : Interval::anything();
}

Interval power_of(Interval a, Interval b) {
  if ((a.holds(0) && b.low < 0) || (a.low < 0 && !b.is_exact())) return Interval::anything();
  return at_extremes(Function::power, a, b).widened(kFunctionError, kLeastNormal);
}

Interval elementary(Function function, Interval a) {
  using enum Function;
  const Interval x = a.widened(kFunctionError);
  Interval result = at_extremes(function, x);
  const bool has_dip = function == silu || function == gelu || function == gelu_tanh;
  if (function == sin || function == cos || (has_dip && x.low < 0)) {
    // These turn between the ends too, but no slope of theirs that falls is steeper than 1.
    if (std::isinf(magnitude_of(x))) return Interval::anything();
    result = result.widened(0, has_dip ? std::min(x.high - x.low, 1.0) : x.high - x.low);
  }
  return result.widened(kFunctionError, kLeastNormal);
}

Interval softmax_power_of(Interval a, Interval b, Interval shown) {
  const Interval power = elementary(Function::exp, in_fp32(at_extremes(Function::subtract, a, b)));
  const Interval is_above = at_extremes(Function::subtract, Interval(1),
                                        at_extremes(Function::less_equal, a, Interval(-HUGE_VAL)));
  return at_extremes(Function::select, shown, at_extremes(Function::select, is_above, power));
}

/// Before it is rounded.
Interval exact_value_of(Function function, Interval a, Interval b, Interval c) {
  using enum Function;
  if (function == power) return power_of(a, b);
  if (function == softmax_power) return softmax_power_of(a, b, c);
  if (info(function).op >= VectorOp::activation && function != sqrt) return elementary(function, a);
  // Which infinity comes of a zero hangs on its sign, which an interval does not keep.
  if (function == divide && b.holds(0)) return Interval::anything();
  const bool is_exact = a.is_exact() && b.is_exact();
  if (function == equal && !is_exact) return {0, a.low <= b.high && b.low <= a.high ? 1.0 : 0.0};
  if (function == remainder && !is_exact) {
    const Interval quotient = exact_value_of(divide, a, b, {}).widened(kFp32Rounding);
    if (std::trunc(quotient.low) != std::trunc(quotient.high)) return Interval::anything();
  }
  return at_extremes(function, a, b, c);
}

/// A step inside a function of rows, which may round a few times more than it must.
Interval step(Function function, Interval a, Interval b = {}) {
  return in_fp32(value_of(function, a, b, {}).widened(4 * kFp32Rounding, 0x1p-149));
}

/// Terms that are added in FP32: dealt in turn to `partials` sums, which are then added in pairs.
class Sum {
 public:
  explicit Sum(double partials = 16) : partials_(partials) {}

  void add(Interval term) {
    sum_ = {sum_.low + term.low, sum_.high + term.high};
    magnitudes_ += magnitude_of(term);
    ++terms_;
  }
  Interval total() const {
    if (!(2 * magnitudes_ < kLargestFloat)) return Interval::anything();
    const double additions = std::min(terms_ - 1, terms_ / partials_ + std::log2(partials_) + 1);
    return in_fp32(sum_.widened(0, additions * kFp32Rounding * magnitudes_));
  }
  Interval mean() const { return step(Function::divide, total(), Interval(terms_)); }

 private:
  double partials_;
  Interval sum_;
  double magnitudes_ = 0;
  double terms_ = 0;
};

Sum sum_over(IntervalRow row) {
  Sum sum;
  for (const Interval term : row) sum.add(term);
  return sum;
}

Interval folded(Function function, IntervalRow row) {
  Interval result = row.front();
  for (const Interval next : row.subspan(1)) result = at_extremes(function, result, next);
  return result;
}

Interval product_over(IntervalRow row) {
  // In some order, a part of the product could leave FP32's range.
  double most = 1;
  double least = 1;
  for (const Interval factor : row) {
    const double magnitude = magnitude_of(factor);
    (magnitude > 1 ? most : least) *= magnitude == 0 ? 1 : magnitude;
  }
  if (!(2 * most < kLargestFloat)) return Interval::anything();
  const auto count = static_cast<double>(row.size());
  return folded(Function::multiply, row)
      .widened(2 * count * kFp32Rounding, least < 2 * kLeastNormal ? 2 * most * kLeastNormal : 0);
}

/// Turns scores into their softmax, or its logarithm.
void softmax_in_place(std::span<Interval> scores, bool is_logarithm) {
  const Interval top = folded(Function::maximum, scores);
  Sum sum;
  for (const Interval score : scores) {
    sum.add(score.high == -HUGE_VAL ? Interval(0)
                                    : step(Function::exp, step(Function::subtract, score, top)));
  }
  const Interval total = sum.total();
  for (Interval& score : scores) {
    const Interval below = step(Function::subtract, score, top);
    if (is_logarithm) {
      score = step(Function::subtract, below, step(Function::log, total));
    } else if (score.high == -HUGE_VAL) {
      score = Interval(0);
    } else {
      score = step(Function::divide, step(Function::exp, below), total);
    }
  }
}

void masked_softmax(const Rows<Interval>& rows, std::span<Interval> results) {
  const auto& [x, shown, begin, end] = rows;
  for (size_t i = 0; i < x.size(); ++i) {
    const Interval place(static_cast<double>(i));
    const Interval hidden(-HUGE_VAL);
    Interval score = at_extremes(Function::select, shown[i], x[i], hidden);
    score = at_extremes(Function::select, at_extremes(Function::less_equal, begin[i], place), score,
                        hidden);
    results[i] =
        at_extremes(Function::select, at_extremes(Function::less, place, end[i]), score, hidden);
  }
  softmax_in_place(results, /*is_logarithm=*/false);
}

Interval softmax_top_of(const Rows<Interval>& rows) {
  Interval top = in_fp32(folded(Function::maximum, rows[1]));
  for (size_t i = 0; i < rows[0].size(); ++i) {
    const Interval score = at_extremes(Function::select, rows[2][i], rows[0][i], top);
    top = at_extremes(Function::maximum, top, in_fp32(score));
  }
  return top;
}

void normalised(const Rows<Interval>& rows, Interval centre, std::span<Interval> results) {
  const auto& [x, gain, shift, epsilon] = rows;
  Sum squares;
  for (size_t i = 0; i < x.size(); ++i) {
    results[i] = step(Function::subtract, x[i], centre);
    const Interval size = at_extremes(Function::absolute, results[i]);
    squares.add(step(Function::multiply, size, size));
  }
  const Interval variance = squares.mean();
  for (size_t i = 0; i < x.size(); ++i) {
    const Interval deviation = step(Function::sqrt, step(Function::add, variance, epsilon[i]));
    const Interval unit = step(Function::divide, results[i], deviation);
    results[i] = step(Function::add, step(Function::multiply, unit, gain[i]), shift[i]);
  }
}

/// For a rank or a place, which are exact where the row is.
void places_in(Function function, IntervalRow row, std::span<Interval> results) {
  if (!std::ranges::all_of(row, &Interval::is_exact)) {
    std::ranges::fill(results, Interval(0, static_cast<double>(row.size() - 1)));
    return;
  }
  std::vector<double> numbers(row.size());
  std::ranges::transform(row, numbers.begin(), &Interval::low);
  std::vector<double> places(results.size());
  values_of(function, Rows<double>{numbers}, places);
  std::ranges::transform(places, results.begin(), [](double place) { return Interval(place); });
}

void running_sums(IntervalRow row, std::span<Interval> results) {
  Sum sum(1);
  for (size_t i = 0; i < row.size(); ++i) {
    sum.add(row[i]);
    results[i] = sum.total();
  }
}

}  // namespace

Interval value_of(Function function, Interval a, Interval b, Interval c) {
  if (function == Function::copy) return a;
  const size_t arguments = info(function).arguments;
  return in_fp32(exact_value_of(function, in_fp32(a), arguments > 1 ? in_fp32(b) : Interval(),
                                arguments > 2 ? in_fp32(c) : Interval()));
}

void values_of(Function function, const Rows<Interval>& rows, std::span<Interval> results) {
  using enum Function;
  std::vector<Interval> x(rows[0].size());
  std::ranges::transform(rows[0], x.begin(), in_fp32);
  if (function == log_softmax) std::ranges::copy(x, results.begin());
  switch (function) {
    // clang-format off
    case softmax:        masked_softmax(rows, results); break;
    case log_softmax:    softmax_in_place(results, /*is_logarithm=*/true); break;
    case layer_norm:     normalised(rows, sum_over(x).mean(), results); break;
    case rms_norm:       normalised(rows, {}, results); break;
    case cumulative_sum: running_sums(x, results); break;
    case sum:            results[0] = sum_over(x).total(); break;
    case mean:           results[0] = sum_over(x).mean(); break;
    case product:        results[0] = product_over(x); break;
    case largest:        results[0] = folded(maximum, x); break;
    case smallest:       results[0] = folded(minimum, x); break;
    case softmax_top:    results[0] = softmax_top_of(rows); break;
    default:             places_in(function, x, results);
      // clang-format on
  }
}

}  // namespace systole::reference
