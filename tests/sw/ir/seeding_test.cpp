#include "sw/ir/seeding.h"

#include <gmock/gmock.h>

#include <cmath>
#include <numeric>

#include "sw/ir/builder.h"
#include "tb/reference/interpreter.h"

namespace systole {
namespace {

constexpr uint64_t kWidth = 48;

auto lies_between(double least, double most) {
  return testing::AllOf(testing::Gt(least), testing::Lt(most));
}

class Seeding : public testing::Test, public GraphBuilder {
 protected:
  View open(const Sizes& shape, Origin origin = Origin::weights, Kind kind = Kind::real) {
    return add({.shape = shape, .kind = kind, .origin = origin, .values = Seeded()});
  }
  View input(uint64_t rows = 4) { return open({rows, kWidth}, Origin::input); }
  View dense(const View& x, const op::Finish& finish = {}) {
    return product(x, open({kWidth, kWidth}), finish, open({kWidth}));
  }

  std::vector<double> values_of(const View& x) {
    graph.outputs.clear();
    output("x", x);
    seed_values(graph, 1);
    return interpret(graph).front();
  }
  double rms_of(const View& x) {
    const std::vector<double> values = values_of(x);
    return std::sqrt(std::inner_product(values.begin(), values.end(), values.begin(), 0.0) /
                     static_cast<double>(values.size()));
  }
  /// Few elements saturate, and those that a ReLU would leave are a step of INT8 from 0.
  void expect_range_suits(const View& x) {
    const std::vector<double> values = values_of(x);
    const double range = expected_ranges(graph)[x.tensor];
    const auto share_above = [&](double limit) {
      const auto count =
          std::ranges::count_if(values, [&](double a) { return std::abs(a) > limit; });
      return static_cast<double>(count) / static_cast<double>(values.size());
    };
    EXPECT_LT(share_above(range), 0.02) << describe(x);
    EXPECT_GT(share_above(range / 127), 0.3) << describe(x);
  }
};

TEST_F(Seeding, ADeepReluChainKeepsItsSize) {
  View x = input();
  for (int i = 0; i < 1000; ++i) x = apply(Function::maximum, {dense(x), number(0)});
  EXPECT_THAT(rms_of(x), lies_between(0.2, 3));
  expect_range_suits(x);
}

TEST_F(Seeding, ADeepChainOfSiluStaysAlive) {
  View x = input();
  for (int i = 0; i < 300; ++i) {
    x = dense(x);
    x = apply(Function::multiply, {x, apply(Function::sigmoid, {x})});
  }
  EXPECT_THAT(rms_of(x), lies_between(0.1, 3));
}

TEST_F(Seeding, ResidualBlocksWithoutNormsGrowSlowly) {
  View x = input();
  for (int i = 0; i < 1000; ++i) x = apply(Function::add, {x, dense(dense(x, {.relu = true}))});
  EXPECT_THAT(rms_of(x), lies_between(10, 100));
  expect_range_suits(x);
}

TEST_F(Seeding, GatedBlocksWithoutNormsStayFinite) {
  View x = input(16);
  for (int i = 0; i < 300; ++i) {
    const View gate = apply(Function::silu, {dense(x)});
    x = apply(Function::add, {x, dense(apply(Function::multiply, {gate, dense(x)}))});
  }
  EXPECT_THAT(rms_of(x), lies_between(1, 40));
}

TEST_F(Seeding, WeightsAreScaledThroughWhateverLeadsToTheirProduct) {
  const View x = apply(Function::multiply, {input(32), number(1000)});
  const View halves = concat({open({kWidth / 2, kWidth}), open({kWidth / 2, kWidth})}, 0);
  const View steps = open({kWidth, kWidth}, Origin::weights, Kind::integer);
  const View dequantised = apply(Function::multiply, {steps, open({kWidth})});
  const View deviation =
      apply(Function::sqrt, {apply(Function::add, {open({kWidth}), number(1e-5)})});
  const View folded = apply(Function::divide, {open({kWidth, kWidth}), deviation});
  for (const View& y :
       {product(x, transpose(halves, {1, 0})), product(x, dequantised), product(x, folded),
        product(open({kWidth, 32}), x), product(x, open({kWidth, kWidth}), {.scale = 0.01})}) {
    EXPECT_THAT(rms_of(y), lies_between(0.8, 1.25)) << describe(y);
  }
}

TEST_F(Seeding, EachTensorSuitsItsReaders) {
  const View ids = open({500}, Origin::input, Kind::integer);
  const View table = open({7, kWidth});
  const View scale = open({kWidth});
  const View shift = open({kWidth});
  apply(Function::add, {apply(Function::multiply, {gather(table, copy(ids)), scale}), shift});
  EXPECT_THAT(values_of(ids), testing::Each(lies_between(-1, 7)));
  EXPECT_THAT(values_of(ids), testing::IsSupersetOf({0, 6}));
  EXPECT_THAT(rms_of(table), lies_between(0.9, 1.1));
  EXPECT_THAT(values_of(scale), testing::Each(lies_between(0.7, 1.3)));
  EXPECT_THAT(rms_of(shift), lies_between(0.1, 0.4));
}

TEST_F(Seeding, RangesSuitAttention) {
  constexpr uint64_t kTokens = 200;
  const View x = input(kTokens);
  const View scores =
      product(dense(x), transpose(dense(x), {1, 0}), {.scale = 1 / std::sqrt(kWidth)});
  const View shares = softmax(scores);
  const View context = product(shares, dense(x));
  for (const View& y : {scores, shares, context, dense(context)}) expect_range_suits(y);
}

TEST_F(Seeding, AMaskDoesNotHideTheSizeOfScores) {
  const View later = apply(Function::less, {reshape(ramp(kWidth), {kWidth, 1}), ramp(kWidth)});
  const View mask = apply(Function::select, {later, number(-3e38), number(0)});
  const View scores = apply(Function::add, {dense(input(kWidth)), mask});
  seed_values(graph, 1);
  EXPECT_GT(expected_ranges(graph)[mask.tensor], 1e4);
  EXPECT_THAT(expected_ranges(graph)[scores.tensor], lies_between(10, 30));
}

TEST_F(Seeding, GivenValuesHaveTheirOwnRange) {
  const std::vector<double> numbers{1, -50};
  const View input = add({.shape = {2}, .origin = Origin::input, .values = store(numbers)});
  const View fixed = constant({2}, numbers);
  EXPECT_FALSE(has_stored_weights(graph));
  EXPECT_EQ(expected_ranges(graph)[input.tensor], 50);
  EXPECT_EQ(expected_ranges(graph)[fixed.tensor], 50);
}

}  // namespace
}  // namespace systole
