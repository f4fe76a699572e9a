// The bounds on the vector unit must hold all that it gives, and little else.

#include "tb/reference/interval.h"

#include <gmock/gmock.h>

#include <bit>
#include <random>

#include "sc_models/numerics/vector_kernel.h"

namespace systole::reference {
namespace {

using Floats = std::vector<float>;

Interval of_elements(Function function, Interval a, Interval b = {}) {
  return value_of(function, a, b, {});
}

TEST(Interval, PlainArithmeticIsExactlyThatOfFp32) {
  const Interval sum = of_elements(Function::add, Interval(0x1p24), Interval(1));
  EXPECT_EQ(std::pair(sum.low, sum.high), std::pair(0x1p24, 0x1p24));
  EXPECT_EQ(of_elements(Function::multiply, Interval(1e30), Interval(1e30)).low, HUGE_VAL);
  EXPECT_TRUE(of_elements(Function::floor, sum).is_exact());
}

TEST(Interval, AStepAtATieMayGoEitherWay) {
  const Interval one = of_elements(Function::exp, Interval(0));
  EXPECT_LT(one.high - one.low, 1e-5);
  for (const Interval either :
       {of_elements(Function::floor, one), of_elements(Function::less, one, Interval(1)),
        of_elements(Function::equal, one, Interval(1))}) {
    EXPECT_EQ(std::pair(either.low, either.high), std::pair(0.0, 1.0));
  }
  const Interval about_zero = of_elements(Function::subtract, one, Interval(1));
  EXPECT_TRUE(of_elements(Function::sqrt, about_zero).holds(NAN));
  EXPECT_FALSE(of_elements(Function::sqrt, one).holds(NAN));
}

TEST(Interval, ABinadeAcrossZeroReachesDownToIt) {
  const Interval binade = of_elements(Function::binade, {-9, 3});
  EXPECT_EQ(std::pair(binade.low, binade.high), std::pair(0.0, 8.0));
}

/// One function of the vector unit on one row.
Floats computed(Function function, const std::array<Floats, 4>& inputs) {
  const VectorAccess dense{.strides = {1}};
  const VectorProgram program{.operands = std::vector(info(function).arguments, dense),
                              .code = {{function, {0, 1, 2, 3}}},
                              .result = reduces(function) ? VectorAccess() : dense,
                              .rank = 1,
                              .row_rank = works_on_rows(function)};
  Floats results(reduces(function) ? 1 : inputs[0].size());
  VectorArgs args{.sizes = {inputs[0].size()},
                  .result = reinterpret_cast<uint8_t*>(results.data())};
  for (size_t i = 0; i < inputs.size(); ++i)
    args.operands[i] = reinterpret_cast<const uint8_t*>(inputs[i].data());
  VectorKernel().run(program, args);
  return results;
}

std::vector<Interval> allowed(Function function, const std::array<Floats, 4>& inputs) {
  std::array<std::vector<Interval>, 4> exact;
  for (size_t i = 0; i < inputs.size(); ++i)
    exact[i] = std::vector<Interval>(inputs[i].begin(), inputs[i].end());
  std::vector<Interval> results(reduces(function) ? 1 : inputs[0].size());
  if (works_on_rows(function)) {
    values_of(function, {exact[0], exact[1], exact[2], exact[3]}, results);
    return results;
  }
  for (size_t i = 0; i < results.size(); ++i)
    results[i] = value_of(function, exact[0][i], exact[1][i], exact[2][i]);
  return results;
}

/// Ordinary numbers, numbers of very different sizes, or any bits and the corners.
float random_float(std::mt19937& random, int wildness) {
  const auto bits = static_cast<uint32_t>(random());
  const float ordinary = static_cast<float>(bits >> 8) * 0x1p-21F - 4;
  if (wildness == 0) return ordinary;
  if (wildness == 1) return std::ldexp(ordinary, static_cast<int>(bits % 32) - 24);
  constexpr std::array kCorners{0.0F, -0.0F, 1.0F, -1.0F, 2.0F, 0.5F, INFINITY, -INFINITY, NAN};
  return random() % 4 == 0 ? kCorners[bits % kCorners.size()] : std::bit_cast<float>(bits);
}

TEST(Interval, HoldsWhatTheVectorUnitGivesAndLittleElse) {
  std::mt19937 random(1);
  for (size_t index = 0; index < kFunctions.size(); ++index) {
    const auto function = static_cast<Function>(index);
    uint64_t ordinary = 0;
    uint64_t tight = 0;
    for (int round = 0; round < 300; ++round) {
      const size_t length = 1 + random() % (round % 2 == 0 ? 4 : 100);
      std::array<Floats, 4> inputs;
      for (Floats& input : inputs) {
        input.resize(length);
        std::ranges::generate(input, [&] { return random_float(random, round % 3); });
      }
      // An epsilon, or the places that a softmax takes, are the same along a row.
      inputs[3].assign(length, function == Function::softmax ? 50 : 1e-5F);
      if (function == Function::softmax) inputs[2].assign(length, 1);

      const Floats got = computed(function, inputs);
      const std::vector<Interval> want = allowed(function, inputs);
      for (size_t i = 0; i < got.size(); ++i) {
        ASSERT_TRUE(want[i].holds(got[i]))
            << info(function).name << " of " << inputs[0][i] << ", " << inputs[1][i] << " is "
            << got[i] << ", not " << want[i].low << " to " << want[i].high << " in round " << round;
        if (round % 3 != 0) continue;
        ++ordinary;
        tight += want[i].is_exact() || want[i].high - want[i].low < 1e-3 * (1 + std::abs(got[i]));
      }
    }
    EXPECT_GT(tight, ordinary * 9 / 10) << info(function).name;
  }
}

}  // namespace
}  // namespace systole::reference
