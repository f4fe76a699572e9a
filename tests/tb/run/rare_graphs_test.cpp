// Graphs that a few hundred random ones seldom include, and that are easy to compile wrongly.

#include <gmock/gmock.h>

#include <cmath>
#include <limits>

#include "tests/support/devices.h"
#include "tests/support/errors.h"
#include "tests/support/networks.h"

namespace systole {
namespace {

class RareGraph : public testing::Test {
 protected:
  View input(const Sizes& shape) { return test::seeded(builder_, shape, Origin::input); }
  View indices(const Sizes& shape, const std::vector<double>& numbers) {
    return builder_.constant(shape, numbers, Kind::integer);
  }

  void expect_right(const View& output, DType dtype, const std::string& settings = "") {
    const Unit unit = info(dtype).on_array ? Unit::array : Unit::mma;
    EXPECT_EQ(mismatch_in(run({test::ending_in(builder_, output),
                               test::device_with(settings),
                               {.dtype = dtype, .verify = true, .unit = unit}})),
              "");
  }

  void expect_refused(const View& output, const std::string& cause) {
    const Workload workload = test::ending_in(builder_, output);
    const auto start = [&] { run({workload, test::device_with(""), {.dtype = DType::fp16}}); };
    EXPECT_THAT(start, test::refuses(cause));
  }

  View given(const Sizes& shape, const std::vector<double>& numbers, Origin origin = Origin::input,
             Kind kind = Kind::real) {
    return builder_.add({"", shape, kind, origin, store(numbers)});
  }

  /// In both types of 16 bits.
  void expect_values(const View& output, const std::vector<double>& wanted) {
    const Workload workload = test::ending_in(builder_, output);
    for (const DType dtype : {DType::fp16, DType::bf16}) {
      const RunResult result =
          run({workload, test::device_with(""), {.dtype = dtype, .verify = true}});
      EXPECT_EQ(mismatch_in(result), "");
      EXPECT_THAT(result.outputs.at(0).numbers(),
                  testing::Pointwise(testing::DoubleNear(0.004), wanted));
    }
  }

  static constexpr double kLowest = std::numeric_limits<float>::lowest();

  GraphBuilder builder_;
};

TEST_F(RareGraph, TheLaterOfTwoUpdatesWinsHoweverTheyAreCut) {
  const View table = test::seeded(builder_, {6, 17}, Origin::state);
  // In memory, the second dimension of the updates is the outer one.
  const View updates = builder_.transpose(builder_.slice(input({3, 4, 17}), 1, 0, 2), {1, 0, 2});
  builder_.scatter(updates, indices({2, 3}, {0, 1, 2, 2, 1, 0}), table);
  expect_right(table, DType::fp16, "sram.kib=1");
}

TEST_F(RareGraph, AScatterIntoACopyOfACopyLeavesTheFirstAlone) {
  const View first = builder_.apply(Function::tanh, {input({4, 5})});
  const View table = builder_.copy(first);
  builder_.scatter(input({5}), indices({}, {-1}), table);
  expect_right(builder_.concat({table, builder_.slice(first, 0, 2, 2)}, 0), DType::fp16);
}

TEST_F(RareGraph, IntegersThatAreAddedToSumsTakeTheirScale) {
  const View places = builder_.apply_to_rows(Function::place_of_largest, 1, {input({3, 4, 9})});
  expect_right(builder_.product(input({3, 8}), test::seeded(builder_, {8, 4}),
                                {op::Finish::Third::addend}, places),
               DType::int8);
}

TEST_F(RareGraph, StateWithoutValuesIsZerosBesideAnInput) {
  const View earlier = builder_.apply(Function::tanh, {input({64})});
  const View blank = builder_.add({.shape = {32}, .origin = Origin::state});
  const View both = builder_.concat({blank, input({32})}, 0);
  expect_right(builder_.apply(Function::add, {earlier, both}), DType::fp16);
}

TEST_F(RareGraph, AnOutputOfInt4IsTransposedOnTheHost) {
  const View y = builder_.product(input({3, 8}), test::seeded(builder_, {8, 6}));
  expect_right(builder_.transpose(y, {1, 0}), DType::int4);
}

TEST_F(RareGraph, ARowMayHaveMoreAxesThanTheVectorUnit) {
  const Sizes shape(10, 2);
  const auto total_of = [&](const View& x) {
    const View turned = builder_.transpose(x, {9, 8, 7, 6, 5, 4, 3, 2, 1, 0});
    return builder_.apply_to_rows(Function::sum, 10, {builder_.apply(Function::add, {x, turned})});
  };
  const View on_host = total_of(test::seeded(builder_, shape));
  expect_right(builder_.apply(Function::add, {on_host, total_of(input(shape))}), DType::fp16);
}

TEST_F(RareGraph, WeightsThatStayWideForTheVectorUnitAreRoundedForAProduct) {
  const View weights = test::seeded(builder_, {8, 6});
  builder_.graph.tensors[weights.tensor].format = DType::fp32;
  const View y = builder_.product(input({8, 8}), weights);
  expect_right(builder_.apply(Function::add, {y, weights}), DType::fp16);
}

TEST_F(RareGraph, AVanishingScaleDoesNotBlowUpTheBiasAfterIt) {
  const View y = builder_.product(input({3, 8}), test::seeded(builder_, {8, 6}));
  const View tiny = builder_.apply(Function::multiply, {y, builder_.number(1e-40)});
  const View sum = builder_.apply(Function::add, {tiny, test::seeded(builder_, {6})});
  const RunResult result =
      run({test::ending_in(builder_, sum), test::device_with(""), {.dtype = DType::fp16}});
  result.outputs.at(0).for_each_piece([](std::span<const double> piece) {
    for (const double value : piece) EXPECT_TRUE(std::isfinite(value));
  });
}

TEST_F(RareGraph, AConstantThatTheHostCannotHoldIsRefused) {
  const View table = builder_.broadcast(test::seeded(builder_, {2048}), {uint64_t{1} << 31, 2048});
  const View rows = builder_.gather(table, indices({2}, {3, 4}));
  expect_refused(builder_.apply(Function::add, {input({1}), rows}), "of this computer's memory");
}

TEST_F(RareGraph, AConstantThatTheHostWouldNeverFinishIsRefused) {
  const View rows = builder_.broadcast(test::seeded(builder_, {4, 1}), {4, uint64_t{1} << 44});
  const View largest = builder_.apply_to_rows(Function::largest, 1, {rows});
  expect_refused(builder_.apply(Function::add, {input({1}), largest}), "more than 2^38 elements");
}

// In FP32 the lowest number swallows the scores, so a row that it hides whole has equal shares.
TEST_F(RareGraph, AMaskOfTheLowestFloatHidesAsItDoesInFp32) {
  const View is_padding = given({2}, {1, 0}, Origin::input, Kind::boolean);
  const View causal = given({2, 2}, {0, kLowest, 0, 0}, Origin::weights);
  const View mask =
      builder_.apply(Function::select, {is_padding, builder_.number(kLowest), causal}, Kind::real);
  const View scores = given({2, 2, 2}, {1, 5, 2, 3, -4, 0, 7, 1});
  expect_values(builder_.softmax(builder_.apply(Function::add, {scores, mask})),
                {0.5, 0.5, 0, 1, 0.5, 0.5, 0, 1});
}

TEST_F(RareGraph, AMaskThatIsMultipliedByZeroHidesNothing) {
  const View mask =
      builder_.apply(Function::multiply, {given({2}, {1, 0}), builder_.number(kLowest)});
  const View some = builder_.apply(Function::multiply, {mask, given({2, 1}, {1, 0})});
  const View scores = given({2, 2, 2}, {1, 1, 2, 2, 3, 3, 4, 4});
  expect_values(builder_.softmax(builder_.apply(Function::add, {scores, some})),
                {0, 1, 0.5, 0.5, 0, 1, 0.5, 0.5});
}

TEST_F(RareGraph, ARowOfZerosIsNormalisedToZeros) {
  const View x = given({2, 2}, {0, 0, 3, 4});
  const View squares =
      builder_.apply_to_rows(Function::sum, 1, {builder_.apply(Function::multiply, {x, x})});
  const View length = builder_.apply(
      Function::maximum, {builder_.apply(Function::sqrt, {squares}), builder_.number(1e-12)});
  expect_values(builder_.apply(Function::divide, {x, GraphBuilder::reshape(length, {2, 1})}),
                {0, 0, 0.6, 0.8});
}

}  // namespace
}  // namespace systole
