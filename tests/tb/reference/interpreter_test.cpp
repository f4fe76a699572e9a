// The interpreter against values that were worked out on paper.

#include "tb/reference/interpreter.h"

#include <cmath>

#include "sw/ir/builder.h"
#include "tests/support/errors.h"

namespace systole {
namespace {

using testing::ElementsAre;
using Numbers = std::vector<double>;

constexpr double kInfinity = HUGE_VAL;

class Interpreting : public testing::Test {
 protected:
  View of(const Sizes& shape, const Numbers& numbers) { return builder_.constant(shape, numbers); }
  View row(const Numbers& numbers) { return of({numbers.size()}, numbers); }
  View counting(const Sizes& shape) {
    return GraphBuilder::reshape(builder_.ramp(elements_in(shape)), shape);
  }
  Numbers values_in(const View& view) {
    builder_.output("y", view);
    return interpret(builder_.graph).back();
  }
  Numbers of_row(Function function, const std::vector<View>& inputs) {
    return values_in(builder_.apply_to_rows(function, 1, inputs));
  }
  static auto are_near(const Numbers& numbers) {
    return testing::Pointwise(testing::NanSensitiveDoubleNear(1e-9), numbers);
  }

  GraphBuilder builder_;
};

TEST_F(Interpreting, WalksViews) {
  const View x = counting({2, 3, 4});
  EXPECT_THAT(values_in(builder_.transpose(builder_.slice(x, 2, 1, 2, 2), {2, 0, 1})),
              ElementsAre(1, 5, 9, 13, 17, 21, 3, 7, 11, 15, 19, 23));
  EXPECT_THAT(values_in(builder_.broadcast(counting({2, 1}), {2, 2, 2})),
              ElementsAre(0, 0, 1, 1, 0, 0, 1, 1));
  EXPECT_THAT(values_in(builder_.concat({counting({2, 2}), of({2, 1}, {8, 9})}, 1)),
              ElementsAre(0, 1, 8, 2, 3, 9));
}

TEST_F(Interpreting, KnowsEveryFunctionOfElements) {
  using enum Function;
  // Of a, and of 2 and 7 where it takes more.
  const std::vector<std::tuple<Function, double, double>> cases{{copy, -2.5, -2.5},
                                                                {add, 3, 5},
                                                                {subtract, 3, 1},
                                                                {multiply, 3, 6},
                                                                {divide, 3, 1.5},
                                                                {remainder, -3.5, -1.5},
                                                                {minimum, 3, 2},
                                                                {maximum, NAN, NAN},
                                                                {absolute, -3, 3},
                                                                {floor, -2.5, -3},
                                                                {ceil, -2.5, -2},
                                                                {round, 2.5, 2},
                                                                {truncate, -2.75, -2},
                                                                {binade, -2.75, 2},
                                                                {equal, 2, 1},
                                                                {less, 2, 0},
                                                                {less_equal, 2, 1},
                                                                {select, 0, 7},
                                                                {sqrt, 6.25, 2.5},
                                                                {power, -3, 9},
                                                                {exp, 1, 2.718281828459},
                                                                {expm1, 1, 1.718281828459},
                                                                {log, 2, 0.693147180560},
                                                                {log1p, 2, 1.098612288668},
                                                                {sin, 1, 0.841470984808},
                                                                {cos, 1, 0.540302305868},
                                                                {atan, 1, 0.785398163397},
                                                                {tanh, 1, 0.761594155956},
                                                                {erf, 1, 0.842700792950},
                                                                {sigmoid, 1, 0.731058578630},
                                                                {silu, -1, -0.268941421370},
                                                                {softplus, 1, 1.313261687518},
                                                                {gelu, -1, -0.158655253931},
                                                                {gelu_tanh, 1, 0.841191990608},
                                                                {softmax_power, 1, 0.367879441171}};
  ASSERT_EQ(cases.size(), static_cast<size_t>(softmax));
  for (const auto& [function, a, result] : cases) {
    std::vector inputs{row({a}), row({2}), row({7})};
    inputs.resize(info(function).arguments);
    EXPECT_THAT(values_in(builder_.apply(function, inputs)), are_near({result}))
        << info(function).name;
  }
}

TEST_F(Interpreting, KnowsEveryFunctionOfRows) {
  using enum Function;
  const View x = row({1, 4, -2, 4});
  EXPECT_THAT(of_row(cumulative_sum, {x}), ElementsAre(1, 5, 3, 7));
  EXPECT_THAT(of_row(rank, {row({1, 4, NAN, 4})}), ElementsAre(3, 1, 0, 2));
  for (const auto& [function, result] : {std::pair(sum, 7.0),
                                         {mean, 1.75},
                                         {product, -32},
                                         {largest, 4},
                                         {smallest, -2},
                                         {place_of_largest, 1}}) {
    EXPECT_THAT(of_row(function, {x}), ElementsAre(result)) << info(function).name;
  }
  EXPECT_THAT(of_row(smallest, {row({1, NAN, 0})}), are_near({NAN}));
  EXPECT_THAT(of_row(layer_norm, {row({1, 7}), row({10, 20}), row({1}), row({16})}),
              are_near({-5, 13}));
  EXPECT_THAT(of_row(rms_norm, {row({1, 7}), row({10, 20}), row({1}), row({75})}),
              are_near({2, 15}));
  EXPECT_THAT(of_row(log_softmax, {row({1000, 1000})}), are_near({-M_LN2, -M_LN2}));
}

TEST_F(Interpreting, ASoftmaxLeavesOutWhatIsHidden) {
  const View x = row({9, 1000, 9, 1000 + std::log(3), 9});
  EXPECT_THAT(of_row(Function::softmax, {x, row({1, 1, 0, 1, 1}), row({1}), row({4})}),
              are_near({0, 0.25, 0, 0.75, 0}));
  EXPECT_THAT(values_in(builder_.softmax(row({-kInfinity, -kInfinity}))), ElementsAre(0, 0));
}

TEST_F(Interpreting, RunsAProgramOverMoreThanOneBlock) {
  const View sums = builder_.apply_to_rows(Function::sum, 1, {counting({1000, 3})});
  std::get<op::Expression>(builder_.graph.nodes.back().op).code = {{Function::add, {0, 0}},
                                                                   {Function::sum, {kFirstResult}}};
  const Numbers numbers = values_in(sums);
  for (size_t i = 0; i < numbers.size(); ++i) ASSERT_EQ(numbers[i], 18 * i + 6);
}

TEST_F(Interpreting, MultipliesBatchesAndFinishesThem) {
  // The sums are 1, 2; 3, 4; 5, 6 before the bias.
  const View y = builder_.product(counting({3, 1, 2}), of({2, 2}, {0, -1, 1, 2}),
                                  {.scale = 2, .relu = true, .ceiling = 7}, row({-2, -3}));
  EXPECT_THAT(values_in(y), ElementsAre(0, 0, 2, 2, 6, 6));
  EXPECT_THAT(values_in(builder_.product(of({2, 1}, {1, 2}), of({1, 1}, {9}), {.ceiling = 10})),
              ElementsAre(9, 10));
}

TEST_F(Interpreting, ConvolvesWithPaddingStrideDilationAndGroups) {
  const ConvShape shape{
      .width = {.input = 5, .filter = 2, .stride = 2, .dilation = 2, .pad_before = 1},
      .channels = 2,
      .filters = 2,
      .groups = 2};
  const View y = builder_.convolve(of({1, 1, 5, 2}, {1, 10, 2, 20, 3, 30, 4, 40, 5, 50}),
                                   of({1, 2, 1, 2}, {100, 1, 1, -1}), shape, {}, row({0.5, 0}));
  EXPECT_THAT(values_in(y), ElementsAre(2.5, -20, 204.5, -20));
}

TEST_F(Interpreting, PoolsWithoutThePadding) {
  const ConvAxis down{.input = 2, .filter = 2, .pad_before = 1};
  const ConvAxis across{.input = 4, .filter = 2, .stride = 2, .dilation = 2, .pad_after = 1};
  EXPECT_THAT(values_in(builder_.pool(counting({2, 2, 4}), {Function::mean, {down, across}})),
              ElementsAre(1, 2, 3, 4, 9, 10, 11, 12));
  EXPECT_THAT(values_in(builder_.pool(row({-4, -3, -2, -1}), {Function::largest, {across}})),
              ElementsAre(-2, -2));
}

TEST_F(Interpreting, GathersAndScattersRows) {
  // Only the rows that are named can have been read.
  const uint64_t rows = uint64_t{1} << 40;
  EXPECT_THAT(values_in(builder_.gather(counting({rows, 2}), row({1, -1}))),
              ElementsAre(2, 3, 2 * rows - 2, 2 * rows - 1));
  const View table = builder_.copy(counting({3, 2}));
  builder_.scatter(of({3, 2}, {10, 11, 20, 21, 30, 31}), row({2, 0, -1}), table);
  EXPECT_THAT(values_in(table), ElementsAre(20, 21, 2, 3, 30, 31));

  builder_.label.name = "lookup";
  EXPECT_THAT(
      [&] {
        values_in(builder_.gather(table, row({0, 3})));
      },
      test::refuses("'lookup'", "index 3", "3 rows"));
}

TEST_F(Interpreting, GoesOnFromValuesThatWereReplaced) {
  const View first = builder_.copy(row({1, 2}));
  const View second = builder_.apply(Function::add, {first, first});
  Interpreter<double> interpreter(builder_.graph);
  interpreter.run_until(1);
  interpreter.write(first, 1, Numbers{5});
  interpreter.run_until(2);
  EXPECT_THAT(interpreter.read(second), ElementsAre(2, 10));
}

}  // namespace
}  // namespace systole
