#include "tb/reference/reference_functions.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>
#include <stdexcept>
#include <vector>

namespace systole::reference {
namespace {

double sigmoid_of(double a) { return 1 / (1 + std::exp(-a)); }

/// NaN is the greatest.
bool is_below(double a, double b) { return std::isnan(b) ? !std::isnan(a) : a < b; }

double sum_of(std::span<const double> row) { return std::accumulate(row.begin(), row.end(), 0.0); }
double mean_of(std::span<const double> row) {
  return sum_of(row) / static_cast<double>(row.size());
}

void softmax_of(const Rows<double>& rows, std::span<double> results) {
  const auto& [x, shown, begin, end] = rows;
  for (size_t i = 0; i < x.size(); ++i) {
    const auto place = static_cast<double>(i);
    results[i] = shown[i] != 0 && place >= begin[i] && place < end[i] ? x[i] : -HUGE_VAL;
  }
  const double largest = *std::ranges::max_element(results, is_below);
  double sum = 0;
  for (const double score : results) sum += std::exp(score - largest);
  for (size_t i = 0; i < x.size(); ++i)
    results[i] = results[i] == -HUGE_VAL ? 0 : std::exp(results[i] - largest) / sum;
}

void log_softmax_of(std::span<const double> x, std::span<double> results) {
  const double largest = *std::ranges::max_element(x, is_below);
  double sum = 0;
  for (const double score : x) sum += std::exp(score - largest);
  for (size_t i = 0; i < x.size(); ++i) results[i] = x[i] - largest - std::log(sum);
}

double top_of(const Rows<double>& rows) {
  double top = -HUGE_VAL;
  for (size_t i = 0; i < rows[0].size(); ++i)
    top = std::max({top, rows[1][i], rows[2][i] != 0 ? rows[0][i] : top}, is_below);
  return top;
}

void normalise(const Rows<double>& rows, double centre, std::span<double> results) {
  const auto& [x, gain, shift, epsilon] = rows;
  double squares = 0;
  for (const double value : x) squares += (value - centre) * (value - centre);
  const double variance = squares / static_cast<double>(x.size());
  for (size_t i = 0; i < x.size(); ++i)
    results[i] = (x[i] - centre) / std::sqrt(variance + epsilon[i]) * gain[i] + shift[i];
}

void ranks_of(std::span<const double> x, std::span<double> results) {
  std::vector<size_t> order(x.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, [&](size_t i, size_t j) { return is_below(x[j], x[i]); });
  for (size_t i = 0; i < x.size(); ++i) results[order[i]] = static_cast<double>(i);
}

double reduction_of(Function function, std::span<const double> x) {
  using enum Function;
  if (function == sum) return sum_of(x);
  if (function == mean) return mean_of(x);
  if (function == product) return std::accumulate(x.begin(), x.end(), 1.0, std::multiplies());
  const auto top = std::ranges::max_element(x, is_below);
  if (function == place_of_largest) return static_cast<double>(top - x.begin());
  return function == largest || std::isnan(*top) ? *top : std::ranges::min(x);
}

}  // namespace

double value_of(Function function, double a, double b, double c) {
  using enum Function;
  constexpr double kTwiceRootOfTwoOverPi = 2 * std::numbers::sqrt2 * std::numbers::inv_sqrtpi;
  switch (function) {
    // clang-format off
    case copy:       return a;
    case add:        return a + b;
    case subtract:   return a - b;
    case multiply:   return a * b;
    case divide:     return a / b;
    case remainder:  return std::fmod(a, b);
    case minimum:    return std::isnan(b) ? b : std::min(a, b);
    case maximum:    return std::isnan(b) ? b : std::max(a, b);
    case absolute:   return std::abs(a);
    case floor:      return std::floor(a);
    case ceil:       return std::ceil(a);
    case round:      return std::nearbyint(a);
    case truncate:   return std::trunc(a);
    case binade:     return std::abs(a) < 0x1p-126 ? 0 : std::exp2(std::logb(a));
    case equal:      return a == b;
    case less:       return a < b;
    case less_equal: return a <= b;
    case select:     return a != 0 ? b : c;
    case sqrt:       return std::sqrt(a);
    case power:      return std::pow(a, b);
    case exp:        return std::exp(a);
    case expm1:      return std::expm1(a);
    case log:        return std::log(a);
    case log1p:      return std::log1p(a);
    case sin:        return std::sin(a);
    case cos:        return std::cos(a);
    case atan:       return std::atan(a);
    case tanh:       return std::tanh(a);
    case erf:        return std::erf(a);
    case sigmoid:    return sigmoid_of(a);
    case silu:       return a * sigmoid_of(a);
    // These three are the definitions in forms that neither overflow nor cancel.
    case softplus:   return std::max(a, 0.0) + std::log1p(std::exp(-std::abs(a)));
    case gelu:       return a * std::erfc(-a / std::numbers::sqrt2) / 2;
    case gelu_tanh:  return a * sigmoid_of(kTwiceRootOfTwoOverPi * (a + 0.044715 * a * a * a));
    case softmax_power: return c == 0 || a == -HUGE_VAL ? 0 : std::exp(a - b);
    default:         throw std::logic_error("a function of rows was given one element");
      // clang-format on
  }
}

void values_of(Function function, const Rows<double>& rows, std::span<double> results) {
  const std::span<const double> x = rows[0];
  switch (function) {
    // clang-format off
    case Function::softmax:        softmax_of(rows, results); break;
    case Function::log_softmax:    log_softmax_of(x, results); break;
    case Function::layer_norm:     normalise(rows, mean_of(x), results); break;
    case Function::rms_norm:       normalise(rows, 0, results); break;
    case Function::cumulative_sum: std::partial_sum(x.begin(), x.end(), results.begin()); break;
    case Function::rank:           ranks_of(x, results); break;
    case Function::softmax_top:    results[0] = top_of(rows); break;
    default:                       results[0] = reduction_of(function, x);
      // clang-format on
  }
}

}  // namespace systole::reference
