// Nothing saturates in silence, and each layer answers for its own values.

#include <gmock/gmock.h>

#include <cmath>

#include "tb/cosim/random.h"
#include "tests/support/devices.h"
#include "tests/support/networks.h"

namespace systole {
namespace {

using testing::DoubleEq;
using testing::ElementsAre;
using testing::Optional;

/// Element i is `number_at(i)`.
View given(GraphBuilder& builder, const Sizes& shape, Origin origin, const auto& number_at) {
  std::vector<double> numbers(elements_in(shape));
  for (size_t i = 0; i < numbers.size(); ++i) numbers[i] = number_at(i);
  return builder.add({.name = "t" + std::to_string(builder.graph.tensors.size()),
                      .shape = shape,
                      .origin = origin,
                      .values = store(numbers)});
}

View times_identity(GraphBuilder& builder, const std::string& name, const View& x, double gain) {
  const uint64_t size = x.shape.back();
  builder.label = {.name = name, .stands_alone = true};
  return builder.product(x, given(builder, {size, size}, Origin::weights,
                                  [&](size_t i) { return i % (size + 1) == 0 ? gain : 0; }));
}

std::vector<double> shares_in(const RunResult& result) {
  std::vector<double> shares;
  shares.reserve(result.layers.size());
  for (const LayerProfile& layer : result.layers) shares.push_back(layer.clipped_share().value());
  return shares;
}

RunResult in_fp16(const Workload& workload, const std::string& settings = "") {
  return test::run_workload(test::device_with(settings), workload, {.dtype = DType::fp16});
}

TEST(ClippedShare, IsThatOfTheLayerWhereverItsTailRuns) {
  // A quarter of the product passes 65504, and another half of what follows.
  GraphBuilder builder;
  const View x = given(builder, {200, 64}, Origin::input, [](size_t i) {
    return std::array{1.0, 4.0, -4.0, -700.0}[i % 4];
  });
  const View factors = given(builder, {200, 64}, Origin::input, [](size_t) { return 200; });
  const View product = times_identity(builder, "product", x, 100);
  builder.label = {.name = "tail", .stands_alone = true};
  const Workload workload =
      test::ending_in(builder, builder.apply(Function::multiply, {product, factors}));
  int tails = 0;
  for (const char* settings : {"", "cores=3", "mapper.keep_outputs=false", "sram.kib=8"}) {
    const RunResult result = in_fp16(workload, settings);
    tails += result.layers.back().mapping.is_tail ? 1 : 0;
    EXPECT_THAT(shares_in(result), ElementsAre(0.25, 0.5)) << settings;
  }
  EXPECT_GT(tails, 0);
  const RunResult timing = test::run_workload(default_device(), workload, {test::timing_only()});
  EXPECT_EQ(timing.layers[0].clipped_share(), std::nullopt);
}

TEST(ClippedShare, OfAConvolutionThatRunsAheadIsItsOwn) {
  constexpr ConvAxis kAxis{28, 3, 1, 1, 1, 1};
  Random random(1);
  const auto small = [&](size_t) { return random.between(0, 200) - 100.0; };
  GraphBuilder builder;
  const View x =
      times_identity(builder, "product", given(builder, {784, 96}, Origin::input, small), 5);
  builder.label = {.name = "conv", .stands_alone = true, .tiling = {.on_vector_unit = true}};
  const View y = builder.convolve(GraphBuilder::reshape(x, {1, 28, 28, 96}),
                                  given(builder, {3, 3, 1, 96}, Origin::weights, small),
                                  {1, kAxis, kAxis, 96, 96, 96});
  const RunResult result = in_fp16(test::ending_in(builder, y));
  ASSERT_TRUE(result.layers[0].mapping.ahead);
  const auto infinite = std::ranges::count_if(result.outputs[0].numbers(),
                                              [](double number) { return std::isinf(number); });
  EXPECT_GT(infinite, 1000);
  EXPECT_THAT(shares_in(result),
              ElementsAre(0, DoubleEq(static_cast<double>(infinite) / 784 / 96)));
}

TEST(ClippedShare, OfWhatTheHostPreparesGoesToItsFirstReader) {
  GraphBuilder builder;
  const View x = given(builder, {4, 8}, Origin::input, [](size_t) { return 0; });
  const View weights =
      given(builder, {8, 8}, Origin::weights, [](size_t i) { return i % 8 == 0 ? -7e4 : 1; });
  const View first = times_identity(builder, "before", x, 1);
  builder.label.name = "reader";
  const View second = builder.product(first, weights);
  builder.label.name = "again";
  const Workload workload = test::ending_in(builder, builder.product(second, weights));
  EXPECT_THAT(shares_in(in_fp16(workload)), ElementsAre(0, 0.125, 0));
}

TEST(ClippedShare, OfMxfp4WeightsIsThoseThatRoundBeyondSix) {
  GraphBuilder builder;
  const View x = given(builder, {4, 64}, Origin::input, [](size_t) { return 1; });
  const View weights = given(builder, {64, 4}, Origin::weights, [](size_t i) {
    return std::array{7.5, 6.9, 1.0, -3.0}[i / 4 % 4];
  });
  const RunResult result =
      test::run_workload(default_device(), test::ending_in(builder, builder.product(x, weights)),
                         {.dtype = DType::fp16, .weights_dtype = DType::mxfp4});
  EXPECT_THAT(result.layers.back().clipped_share(), Optional(0.25));
}

}  // namespace
}  // namespace systole
