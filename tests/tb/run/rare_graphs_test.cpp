// Graphs that a few hundred random ones seldom include, and that are easy to compile wrongly.

#include <gtest/gtest.h>

#include "tests/support/devices.h"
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

}  // namespace
}  // namespace systole
