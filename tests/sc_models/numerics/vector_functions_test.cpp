#include <gtest/gtest.h>

#include <bit>
#include <cmath>
#include <numbers>
#include <random>
#include <vector>

#include "sc_models/numerics/vector_kernel.h"
#include "tests/sc_models/numerics/every_target.h"

namespace systole {
namespace {

using Floats = std::vector<float>;

Floats applied(Function function, const std::array<Floats, 3>& arguments) {
  const VectorAccess dense{.strides = {1}};
  Floats results(arguments[0].size());
  VectorArgs args{.sizes = {results.size()}, .result = reinterpret_cast<uint8_t*>(results.data())};
  for (size_t i = 0; i < arguments.size(); ++i)
    args.operands[i] = reinterpret_cast<const uint8_t*>(arguments[i].data());
  // A lone copy would keep the bits of a NaN.
  const std::vector<Instruction> code{{function, {0, 1, 2}}, {Function::copy, {kFirstResult}}};
  VectorKernel().run({{dense, dense, dense}, {}, code, dense, 1}, args);
  return results;
}

/// Every pair of awkward values, then any bits at all, then values where the functions bend.
const std::array<Floats, 3>& samples() {
  static const std::array<Floats, 3> all = [] {
    Floats awkward{0,           1e-45F,      1e-38F,
                   1e-20F,      0.49999997F, 0.5,
                   0.99999994F, 1,           1.5,
                   2,           2.5,         3,
                   24,          88.72F,      88.73F,
                   103.9F,      104.1F,      999999,
                   8388607.5,   8388609,     16777215,
                   0x1p24F,     2.15e9F,     3.4028e38F,
                   INFINITY,    NAN,         std::numbers::pi_v<float>};
    for (const float value : Floats(awkward)) awkward.insert(awkward.end(), {-value});
    std::array<Floats, 3> drawn;
    for (const float a : awkward) {
      drawn[0].insert(drawn[0].end(), awkward.size(), a);
      drawn[1].insert(drawn[1].end(), awkward.begin(), awkward.end());
    }
    drawn[2] = drawn[1];
    std::ranges::reverse(drawn[2]);
    std::mt19937 random(1);
    for (Floats& argument : drawn) {
      for (int i = 0; i < 20000; ++i) {
        const auto bits = static_cast<uint32_t>(random());
        const float near = std::ldexp(static_cast<float>(static_cast<int32_t>(bits)),
                                      -24 - static_cast<int>(random() % 10));
        argument.insert(argument.end(), {std::bit_cast<float>(bits), near,
                                         random() % 4 == 0 ? std::round(near) : near / 3});
      }
    }
    return drawn;
  }();
  return all;
}

struct Bound {
  Function function;
  double ulps;  ///< As the manual states it. 0 means correctly rounded.
  double (*exact)(double a, double b, double c);
  double least = 0;  ///< A smaller result has the last place of this one.
};

double plain_sigmoid(double a) { return 1 / (1 + std::exp(-a)); }

double plain_maximum(double a, double b) {
  if (std::isnan(a) || std::isnan(b)) return NAN;
  return a > b || (a == b && std::signbit(b)) ? a : b;
}

double plain_binade(double a) {
  if (!std::isfinite(a)) return std::abs(a);
  return std::abs(a) < 0x1p-126 ? 0 : std::ldexp(1, std::ilogb(a));
}

/// The difference is rounded to FP32.
double plain_softmax_power(double a, double b, double c) {
  if (c == 0 || a == -HUGE_VAL) return 0;
  return std::exp(double{static_cast<float>(a) - static_cast<float>(b)});
}

double plain_gelu_tanh(double a) {
  return a * plain_sigmoid(2 * std::sqrt(2 / std::numbers::pi) * (a + 0.044715 * a * a * a));
}

#define EXACTLY(value)                                                                            \
  []([[maybe_unused]] double a, [[maybe_unused]] double b, [[maybe_unused]] double c) -> double { \
    return value;                                                                                 \
  }
const auto bounds = std::to_array<Bound>({
    {Function::copy, 0, EXACTLY(a)},
    {Function::add, 0, EXACTLY(a + b)},
    {Function::subtract, 0, EXACTLY(a - b)},
    {Function::multiply, 0, EXACTLY(b* a)},
    {Function::divide, 0, EXACTLY(a / b)},
    {Function::remainder, 0, EXACTLY(std::fmod(a, b))},
    {Function::minimum, 0, EXACTLY(-plain_maximum(-a, -b))},
    {Function::maximum, 0, EXACTLY(plain_maximum(a, b))},
    {Function::absolute, 0, EXACTLY(std::abs(a))},
    {Function::floor, 0, EXACTLY(std::floor(a))},
    {Function::ceil, 0, EXACTLY(std::ceil(a))},
    {Function::round, 0, EXACTLY(std::nearbyint(a))},
    {Function::truncate, 0, EXACTLY(std::trunc(a))},
    {Function::binade, 0, EXACTLY(plain_binade(a))},
    {Function::equal, 0, EXACTLY(a == b)},
    {Function::less, 0, EXACTLY(a < b)},
    {Function::less_equal, 0, EXACTLY(a <= b)},
    {Function::select, 0, EXACTLY(a != 0 ? b : c)},
    {Function::sqrt, 0, EXACTLY(std::sqrt(a))},
    {Function::power, 0.51, EXACTLY(std::pow(a, b))},
    {Function::exp, 1.5, EXACTLY(std::exp(a))},
    {Function::expm1, 2.5, EXACTLY(std::expm1(a))},
    {Function::log, 1.5, EXACTLY(std::log(a))},
    {Function::log1p, 2.5, EXACTLY(std::log1p(a))},
    {Function::sin, 0.51, EXACTLY(std::sin(a))},
    {Function::cos, 0.51, EXACTLY(std::cos(a))},
    {Function::atan, 3, EXACTLY(std::atan(a))},
    {Function::tanh, 3, EXACTLY(std::tanh(a))},
    {Function::erf, 2.5, EXACTLY(std::erf(a))},
    {Function::sigmoid, 3, EXACTLY(plain_sigmoid(a))},
    {Function::silu, 4, EXACTLY(plain_sigmoid(a) * a), 0x1p-119},
    {Function::softplus, 3, EXACTLY(a > 100 ? a : std::log1p(std::exp(a)))},
    {Function::gelu, 10, EXACTLY(std::erfc(-a / std::sqrt(2)) * a / 2), 0x1p-119},
    {Function::gelu_tanh, 4, EXACTLY(plain_gelu_tanh(a)), 0.125},
    {Function::softmax_power, 1.5, EXACTLY(plain_softmax_power(a, b, c))},
});
#undef EXACTLY

double error_in_ulps(float result, double exact, const Bound& bound) {
  const auto rounded = static_cast<float>(exact);
  const uint32_t bits = std::isnan(exact) ? 0x7FC00000 : std::bit_cast<uint32_t>(rounded);
  if (std::bit_cast<uint32_t>(result) == bits) return 0;
  if (bound.ulps == 0 || exact == 0 || !std::isfinite(exact) || std::isnan(result)) return HUGE_VAL;
  const int exponent = std::ilogb(std::max({std::abs(exact), bound.least, 0x1p-126}));
  return std::abs(std::clamp<double>(result, -0x1p128, 0x1p128) - exact) /
         std::ldexp(1, exponent - 23);
}

TEST(VectorFunctions, AllHaveABound) {
  for (size_t i = 0; !works_on_rows(static_cast<Function>(i)); ++i)
    EXPECT_EQ(bounds.at(i).function, static_cast<Function>(i));
}

TEST(VectorFunctions, StayWithinTheirBounds) {
  const auto& [a, b, c] = samples();
  for (const Bound& bound : bounds) {
    const Floats results = applied(bound.function, samples());
    double worst = 0;
    size_t at = 0;
    for (size_t i = 0; i < a.size(); ++i) {
      const double error = error_in_ulps(results[i], bound.exact(a[i], b[i], c[i]), bound);
      if (error > worst) std::tie(worst, at) = std::pair(error, i);
    }
    EXPECT_LE(worst, bound.ulps) << info(bound.function).name << " of " << a[at] << ", " << b[at]
                                 << " is " << results[at];
  }
}

TEST(VectorFunctions, GiveWholePowersExactly) {
  const Floats bases{3, -3, 10, -2, 255, 4095, 1024, 81};
  const Floats exponents{15, 15, 7, 24, 3, 2, 0.5, 0.25};
  EXPECT_EQ(applied(Function::power, {bases, exponents, bases}),
            (Floats{14348907, -14348907, 1e7, 16777216, 16581375, 16769025, 32, 3}));
}

using FunctionBits = EveryTarget;

TEST_P(FunctionBits, AreThoseOfTheBestTarget) {
  for (const Bound& bound : bounds) {
    hwy::SetSupportedTargetsForTest(GetParam());
    const Floats ours = applied(bound.function, samples());
    hwy::SetSupportedTargetsForTest(0);
    const Floats best = applied(bound.function, samples());
    for (size_t i = 0; i < ours.size(); ++i) {
      ASSERT_EQ(std::bit_cast<uint32_t>(ours[i]), std::bit_cast<uint32_t>(best[i]))
          << info(bound.function).name << " of " << samples()[0][i] << ", " << samples()[1][i];
    }
  }
}

INSTANTIATE_TEST_SUITE_P(Simd, FunctionBits, testing::ValuesIn(hwy::SupportedAndGeneratedTargets()),
                         EveryTarget::name);

}  // namespace
}  // namespace systole
