// What --accuracy measures, against figures that are worked out here.

#include <gmock/gmock.h>

#include <cmath>
#include <random>

#include "tests/support/networks.h"

namespace systole {
namespace {

using Numbers = std::vector<double>;

Numbers normal_numbers(uint64_t count, uint64_t seed) {
  std::mt19937_64 random(seed);
  std::normal_distribution<float> normal;
  Numbers numbers(count);
  for (double& number : numbers) number = normal(random);
  return numbers;
}

View given(GraphBuilder& builder, const Sizes& shape, const Numbers& numbers, Origin origin) {
  return builder.add({.shape = shape, .origin = origin, .values = store(numbers)});
}

/// BF16 has 8 significant bits.
Numbers in_bf16(Numbers numbers) {
  for (double& number : numbers) {
    int exponent = 0;
    const double fraction = std::frexp(number, &exponent);
    number = std::ldexp(std::nearbyint(fraction * 256), exponent - 8);
  }
  return numbers;
}

template <typename Sum>
Numbers times(const Numbers& a, const Numbers& b, uint64_t depth) {
  const uint64_t cols = b.size() / depth;
  Numbers sums(a.size() / depth * cols);
  for (uint64_t i = 0; i < sums.size(); ++i) {
    Sum sum = 0;
    for (uint64_t k = 0; k < depth; ++k)
      sum += static_cast<Sum>(a[i / cols * depth + k] * b[k * cols + i % cols]);
    sums[i] = sum;
  }
  return sums;
}

double sqnr_between(const Numbers& got, const Numbers& exact) {
  double signal = 0;
  double noise = 0;
  for (size_t i = 0; i < got.size(); ++i) {
    signal += exact[i] * exact[i];
    noise += (got[i] - exact[i]) * (got[i] - exact[i]);
  }
  return 10 * std::log10(signal / noise);
}

size_t row_called(const RunResult& result, const std::string& name) {
  const auto name_of_row = [](const LayerProfile& row) { return row.layer.name; };
  return std::ranges::find(result.layers, name, name_of_row) - result.layers.begin();
}

LayerError errors_in(const RunResult& result, const std::string& name) {
  return result.accuracy.value().layers.at(row_called(result, name)).value();
}

TEST(Deviation, IsTheNormOfTheErrorsOverThatOfTheReference) {
  const Deviation error = Deviation::of(Numbers{3.3, 3.6, 7}, Numbers{3, 4, -HUGE_VAL});
  EXPECT_NEAR(error.relative_error(), 0.1, 1e-12);
  EXPECT_NEAR(error.sqnr_db(), 20, 1e-9);
  EXPECT_EQ(Deviation::of(Numbers{0, 2}, Numbers{0, 2}).sqnr_db(), 300);
  EXPECT_EQ(Deviation::of(Numbers{0}, Numbers{0}).relative_error(), 0);
}

TEST(Deviation, IsTheWorstWhereItIsNotFinite) {
  for (const auto& [got, exact] :
       {std::pair(HUGE_VAL, 1.0), {std::nan(""), 1.0}, {1.0, 0.0}, {1.0, std::nan("")}}) {
    const Deviation error = Deviation::of(Numbers{got}, Numbers{exact});
    EXPECT_EQ(error.relative_error(), 1e15) << got << " for " << exact;
    EXPECT_EQ(error.sqnr_db(), -300) << got << " for " << exact;
  }
}

TEST(Answers, TheFirstOfEqualScoresCountsAndANanIsWrong) {
  const Numbers scores{1, 5, 5, 1, 5, 5, 9, std::nan(""), 0, 7, 8, 9, 3, 2, 1};
  const Answers answers{.classes = 3, .right = {1, 2, 0, Answers::kUnscored, 0}};
  EXPECT_EQ(top1_of(scores, answers), 0.5);
}

TEST(Answers, PerplexityIsTheGeometricMeanOfTheOdds) {
  // The right classes have the chances 1/8 and 1/2, at any level of the logits.
  const Numbers logits{1000, 1000 + std::log(7), 5, 0, -3, -3};
  const Answers answers{.classes = 2, .right = {0, Answers::kUnscored, 1}};
  EXPECT_NEAR(perplexity_of(logits, answers), 4, 1e-9);
  EXPECT_EQ(perplexity_of(Numbers{HUGE_VAL, 0, 0, 0, 0, 0}, answers), 1e15);
}

TEST(Accuracy, BuildsUpOverLayersAndEachHasItsOwn) {
  const Numbers x = normal_numbers(uint64_t{7} * 19, 1);
  const Numbers first = normal_numbers(uint64_t{19} * 37, 2);
  const Numbers second = normal_numbers(uint64_t{37} * 5, 3);
  GraphBuilder builder;
  builder.label.name = "first";
  const View hidden = builder.product(given(builder, {7, 19}, x, Origin::input),
                                      given(builder, {19, 37}, first, Origin::weights));
  builder.label.name = "second";
  const View y = builder.product(hidden, given(builder, {37, 5}, second, Origin::weights));
  const RunResult result = run(
      {test::ending_in(builder, y), default_device(), {.dtype = DType::bf16, .accuracy = true}});

  const Numbers exact_hidden = times<double>(x, first, 19);
  const Numbers held = in_bf16(times<float>(in_bf16(x), in_bf16(first), 19));
  const Numbers got = in_bf16(times<float>(held, in_bf16(second), 37));
  ASSERT_EQ(result.outputs.at(0).numbers(), got);
  const double built_up = sqnr_between(got, times<double>(exact_hidden, second, 37));
  EXPECT_NEAR(errors_in(result, "first").built_up.sqnr_db(), sqnr_between(held, exact_hidden),
              1e-6);
  EXPECT_NEAR(errors_in(result, "second").built_up.sqnr_db(), built_up, 1e-6);
  EXPECT_NEAR(errors_in(result, "second").own.sqnr_db(),
              sqnr_between(got, times<double>(held, second, 37)), 1e-6);
  EXPECT_NEAR(result.accuracy.value().error.relative_error(), std::pow(10, -built_up / 20), 1e-9);
}

/// Three residual blocks, with a file's weights. Each product can have its sum as a tail.
Workload residual_blocks(bool shows_products) {
  constexpr uint64_t kRows = 70;
  constexpr uint64_t kWidth = 96;
  GraphBuilder builder;
  View x = given(builder, {kRows, kWidth}, normal_numbers(kRows * kWidth, 9), Origin::input);
  for (const uint64_t block : {0, 1, 2}) {
    const std::string name = "block" + std::to_string(block);
    builder.label = {.name = name, .stands_alone = true};
    const Numbers weights = normal_numbers(kWidth * kWidth, block);
    const View product = builder.product(
        x, given(builder, {kWidth, kWidth}, weights, Origin::weights), {.scale = 0.1});
    if (shows_products) builder.output(name, product);
    builder.label = {.name = name + "_add", .stands_alone = true};
    x = builder.apply(Function::add, {x, product});
  }
  Workload workload = test::ending_in(builder, x);
  workload.holds_weights = true;
  return workload;
}

TEST(Accuracy, IsTheSameWhereverAnOutputLiesAndChangesNoCycle) {
  for (const DType dtype : {DType::fp16, DType::int8}) {
    const RunOptions options{.dtype = dtype, .verify = true, .accuracy = true};
    const RunResult in_memory = run({residual_blocks(true), default_device(), options});
    DeviceConfig device = default_device();
    for (const uint32_t cores : {1, 3}) {
      device.cores = cores;
      const RunResult result = run({residual_blocks(false), device, options});
      ASSERT_EQ(result.layers.at(row_called(result, "block1")).mapping.keeping, Keeping::in_tail);
      EXPECT_EQ(mismatch_in(result), "");
      for (const std::string name : {"block0", "block0_add", "block1", "block2", "block2_add"}) {
        EXPECT_EQ(errors_in(result, name).built_up.sqnr_db(),
                  errors_in(in_memory, name).built_up.sqnr_db());
        EXPECT_EQ(errors_in(result, name).own.sqnr_db(), errors_in(in_memory, name).own.sqnr_db());
      }
      const RunResult timed = run(
          {residual_blocks(false), device, {.simulation = test::timing_only(), .dtype = dtype}});
      EXPECT_EQ(test::total_of(result).cycles, test::total_of(timed).cycles);
    }
  }
}

TEST(Accuracy, OnlyALayersOwnErrorTellsThatItIsTheNarrowOne) {
  const RunResult result =
      run({residual_blocks(false),
           default_device(),
           {.dtype = DType::fp16, .layer_types = {{"block1", DType::int8}}, .accuracy = true}});
  EXPECT_GT(errors_in(result, "block0").built_up.sqnr_db(), 60);
  EXPECT_NEAR(errors_in(result, "block1").own.sqnr_db(), 41, 3);
  EXPECT_LT(errors_in(result, "block2").built_up.sqnr_db(), 50);
  EXPECT_GT(errors_in(result, "block2").own.sqnr_db(), 60);
  EXPECT_FALSE(result.error_of(row_called(result, "block1/quantise")));
}

TEST(Accuracy, ItsProgressNeverGoesBack) {
  Numbers shares;
  bool measures = false;
  RunOptions options{.dtype = DType::fp16, .verify = true, .accuracy = true};
  options.on_progress = [&](const std::string& activity, double share) {
    measures = measures || activity == "measuring the error of block1";
    shares.push_back(share);
  };
  run({residual_blocks(false), default_device(), options});
  EXPECT_TRUE(measures);
  EXPECT_TRUE(std::ranges::is_sorted(shares));
  EXPECT_LE(shares.back(), 1);
}

}  // namespace
}  // namespace systole
