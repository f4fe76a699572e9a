#include "sc_models/numerics/wide_functions.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <limits>
#include <numbers>

#include "sc_models/numerics/formats.h"

namespace systole::wide {
namespace {

constexpr float kInfinity = std::numeric_limits<float>::infinity();
constexpr float kNan = bits_to_float(kFp32Nan);

/// The first terms of a power series whose coefficient of x^n is `Coefficient(n)`.
template <int Terms, double (*Coefficient)(int)>
double series(double x) {
  static constexpr auto kCoefficients = [] {
    std::array<double, Terms> highest_first{};
    for (int n = 0; n < Terms; ++n) highest_first[Terms - 1 - n] = Coefficient(n);
    return highest_first;
  }();
  double sum = 0;
  for (const double coefficient : kCoefficients) sum = sum * x + coefficient;
  return sum;
}

constexpr double of_exp(int n) { return n == 0 ? 1 : of_exp(n - 1) / n; }
// These three are series in a square.
constexpr double of_sin(int n) { return of_exp(2 * n + 1); }
constexpr double of_cos(int n) { return of_exp(2 * n); }
constexpr double of_atanh(int n) { return 1.0 / (2 * n + 1); }

double two_to_the(int64_t whole) { return std::bit_cast<double>((whole + 1023) << 52); }

/// Of a positive finite FP32.
double log2_of(double x) {
  const int64_t exponent = (std::bit_cast<int64_t>(x * std::numbers::sqrt2) >> 52) - 1023;
  const double near_one = x * two_to_the(-exponent);
  const double ratio = (near_one - 1) / (near_one + 1);
  return static_cast<double>(exponent) +
         2 * std::numbers::log2e * ratio * series<8, of_atanh>(ratio * ratio);
}

float exp2_of(double x) {
  x = std::clamp<double>(x, -200, 200);
  const int32_t whole = to_integer<32>(x);
  return static_cast<float>(series<11, of_exp>((x - whole) * std::numbers::ln2) *
                            two_to_the(whole));
}

float power_of_magnitude(float magnitude, float exponent) {
  if (magnitude == 1) return 1;
  if (magnitude == 0 || magnitude == kInfinity)
    return (magnitude == 0) == (exponent < 0) ? kInfinity : 0;
  return exp2_of(exponent * log2_of(magnitude));
}

/// What is left of `angle` after whole turns, in units of 2^-64 turn. It is finite and at least ½.
uint64_t fraction_of_turn(float angle) {
  using Wide = unsigned __int128;
  // The bits of 1 / 2π, after a word for those before the point.
  static constexpr std::array<uint64_t, 5> kTurnsPerRadian{
      0, 0x28BE60DB9391054A, 0x7F09D5F47D4D3770, 0x36D8A5664F10E410, 0x7F9458EAF7AEF158};
  const uint32_t bits = float_to_bits(angle);
  const uint32_t significand = (bits & 0x7FFFFF) | 0x800000;
  // The exponent moves so many bits before the point, where they only count whole turns.
  const uint32_t skipped = (bits >> 23) - 150 + 64;
  const auto word_from = [](uint32_t bit) {
    const Wide pair = Wide{kTurnsPerRadian[bit / 64]} << 64 | kTurnsPerRadian[bit / 64 + 1];
    return static_cast<uint64_t>(pair << bit % 64 >> 64);
  };
  const Wide window = Wide{word_from(skipped)} << 64 | word_from(skipped + 64);
  return static_cast<uint64_t>(window * significand >> 64);
}

/// The sine of an angle that is not negative, plus so many quarter turns.
float sine_after(float angle, uint64_t quarters) {
  if (!std::isfinite(angle)) return kNan;
  double rest = angle;
  if (angle > std::numbers::pi_v<float> / 4) {
    const uint64_t fraction = fraction_of_turn(angle);
    quarters += (fraction + (uint64_t{1} << 61)) >> 62;
    rest = static_cast<double>(static_cast<int64_t>(fraction << 2)) * (0x1p-65 * std::numbers::pi);
  }
  const double value =
      quarters % 2 == 0 ? rest * series<7, of_sin>(-rest * rest) : series<7, of_cos>(-rest * rest);
  return static_cast<float>(quarters % 4 < 2 ? value : -value);
}

}  // namespace

float power(float base, float exponent) {
  if (exponent == 2) return base * base;
  if (exponent == 0 || base == 1) return 1;
  if (std::isnan(base) || std::isnan(exponent)) return kNan;
  const float magnitude = power_of_magnitude(std::abs(base), exponent);
  if (!std::signbit(base) || std::abs(exponent) >= 0x1p24F)
    return magnitude;  // Those are all even.
  const auto whole = static_cast<int32_t>(exponent);
  if (static_cast<float>(whole) != exponent)
    return base == 0 || std::isinf(base) ? magnitude : kNan;
  return whole % 2 == 0 ? magnitude : -magnitude;
}

float sin(float angle) {
  const float value = sine_after(std::abs(angle), 0);
  return std::signbit(angle) ? -value : value;
}

float cos(float angle) { return sine_after(std::abs(angle), 1); }

}  // namespace systole::wide
