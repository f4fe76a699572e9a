#include <gmock/gmock.h>

#include <algorithm>
#include <cmath>

#include "tb/cosim/random.h"
#include "tests/support/devices.h"
#include "tests/support/errors.h"
#include "tests/support/networks.h"

namespace systole {
namespace {

using test::device_with;
using test::output_bytes;
using test::run_workload;

constexpr Tiling kOnEngine{.on_vector_unit = false};
constexpr Tiling kOnLanes{.on_vector_unit = true};
constexpr ConvAxis kSame3{28, 3, 1, 1, 1, 1};
constexpr ConvShape kDepthwise{1, kSame3, kSame3, 96, 96, 96};

/// Some of its windows may lie in the padding alone.
ConvAxis any_window(Random& random) {
  ConvAxis axis{random.between(1, 13), random.between(1, 4), random.between(1, 3),
                random.between(1, 3),  random.between(0, 4), random.between(0, 4)};
  if (axis.output() == 0) axis.input = axis.reach();
  return axis;
}

ConvShape any_convolution(Random& random) {
  const uint64_t groups = random.among({1, 2, 5, 19, 40});
  return {random.between(1, 3),
          any_window(random),
          any_window(random),
          groups * random.among({1, 1, 1, 2, 3}),
          groups * random.among({1, 1, 1, 2, 3, 21}),
          groups};
}

/// Between two products, so that its images and results may stay on the chip.
Workload bottleneck(const ConvShape& conv, const Tiling& tiling, bool has_bias = true) {
  GraphBuilder builder;
  const GemmShape expand{input_matrix(conv).rows, conv.channels, 32};
  const GemmShape project{output_matrix(conv).rows, 24, conv.filters};
  View x = test::add_layer(builder, {"expand", expand});
  x = test::add_layer(builder, {"conv", conv, has_bias, has_bias, tiling}, x);
  return test::ending_in(builder, test::add_layer(builder, {"project", project}, x));
}

const LayerProfile& conv_of(const RunResult& result) {
  return *std::ranges::find(result.layers, "conv", [](const auto& row) { return row.layer.name; });
}

RunOptions any_arithmetic(Random& random) {
  return random.among<RunOptions>({{.dtype = DType::int8},
                                   {.dtype = DType::fp16},
                                   {.dtype = DType::bf16},
                                   {.dtype = DType::int16},
                                   {.dtype = DType::fp32},
                                   {.dtype = DType::int8, .weights_dtype = DType::int4},
                                   {.dtype = DType::bf16, .weights_dtype = DType::int8},
                                   {.dtype = DType::int8, .unit = Unit::mma},
                                   {.dtype = DType::int4, .unit = Unit::mma}});
}

TEST(VectorConvolution, HasTheBitsOfTheEngine) {
  Random random(1);
  for (int round = 0; round < 80; ++round) {
    const ConvShape conv = any_convolution(random);
    const std::string settings =
        random.among({"", "sram.kib=8", "sram.kib=24 acc.kib=16", "cores=3",
                      "mapper.keep_outputs=false vector.lanes=5"});
    Tiling pinned = kOnLanes;
    RunOptions options = any_arithmetic(random);
    if (random.one_in(3) && settings.find("sram") == std::string::npos) {
      pinned.m = random.between(1, 40);
      if (options.dtype != DType::int4)
        (random.one_in(2) ? pinned.n : pinned.groups) = random.between(1, 7);
    }
    const bool has_bias = random.one_in(2);
    SCOPED_TRACE(describe(Shape(conv)) + "; " + settings + "; " + describe(pinned) + "; round " +
                 std::to_string(round));
    const DeviceConfig device = device_with("mapper.tune=false " + settings);
    const RunResult engine = run_workload(device_with("mapper.tune=false"),
                                          bottleneck(conv, kOnEngine, has_bias), options);
    options.verify = true;
    const RunResult lanes = run_workload(device, bottleneck(conv, pinned, has_bias), options);
    ASSERT_EQ(output_bytes(lanes), output_bytes(engine));
    for (const Verdict& verdict : lanes.verdicts) ASSERT_EQ(verdict.mismatches, 0);
    ASSERT_EQ(conv_of(lanes).counters.macs, macs_of(conv));
    ASSERT_EQ(conv_of(lanes).counters.vector_macs, macs_of(conv));
    ASSERT_EQ(test::total_of(engine).vector_macs, 0);

    options.verify = false;
    options.simulation.timing_only = true;
    ASSERT_EQ(test::total_of(run_workload(device, bottleneck(conv, pinned, has_bias), options)),
              test::without_values(test::total_of(lanes)));
  }
}

/// 0 · ∞ is NaN in the padding too, and products beyond FP32's range are not rounded by themselves.
TEST(VectorConvolution, MultipliesThePaddingAndRoundsOnce) {
  const ConvAxis axis{5, 3, 1, 1, 1, 1};
  const ConvShape conv{1, axis, axis, 37, 37, 37};
  const auto output = [&](const Tiling& tiling, std::initializer_list<double> numbers) {
    Random random(2);
    GraphBuilder builder;
    const auto tensor = [&](const char* name, const Sizes& shape, Origin origin) {
      std::vector<double> values(elements_in(shape));
      for (double& value : values) value = random.among(numbers);
      return builder.add({.name = name, .shape = shape, .origin = origin, .values = store(values)});
    };
    const View images = tensor("x", {1, 5, 5, 37}, Origin::input);
    const View filters = tensor("w", {3, 3, 1, 37}, Origin::weights);
    builder.label = {.name = "conv", .tiling = tiling};
    const Workload workload = test::ending_in(builder, builder.convolve(images, filters, conv));
    return output_bytes(run_workload(default_device(), workload, {.dtype = DType::bf16}));
  };
  for (const std::initializer_list<double> numbers :
       {std::initializer_list<double>{INFINITY, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11},
        {0x1p64, -0x1.8p63, 0x1.8p63, 1},
        {0x1p-80, -0x1p-80, -0.0}}) {
    EXPECT_EQ(output(kOnLanes, numbers), output(kOnEngine, numbers));
  }
}

RunResult timed(const Workload& workload, const std::string& settings = "",
                RunOptions options = {}) {
  options.simulation.timing_only = true;
  return run_workload(device_with("mapper.tune=false " + settings), workload, options);
}

TEST(VectorConvolution, TakesAMultiplyAddALaneAndCycle) {
  const RunResult result =
      timed(test::side_by_side({{"conv", kDepthwise, true, true}}), "vector.lanes=96");
  const Counters& counters = conv_of(result).counters;
  EXPECT_EQ(counters.vector_busy_cycles, 28 * 28 * 9);
  EXPECT_EQ(counters.vector_operations, macs_of(kDepthwise));
  EXPECT_EQ(counters.offered_pes, 0);
}

TEST(VectorConvolution, GoesToTheQuickerUnit) {
  const ConvAxis stem{64, 3, 2};
  for (const ConvShape& conv :
       {kDepthwise, ConvShape{1, stem, stem, 3, 32, 1}, ConvShape{2, kSame3, kSame3, 32, 32, 8}}) {
    for (const char* settings : {"", "vector.lanes=8", "vector.lanes=32", "vector.lanes=4096",
                                 "array.dataflow=ws", "cores=4"}) {
      const auto cycles = [&](const Tiling& tiling) {
        return test::total_of(timed(bottleneck(conv, tiling), settings)).cycles;
      };
      EXPECT_LE(cycles({}), std::min(cycles(kOnEngine), cycles(kOnLanes)) * 105 / 100)
          << describe(Shape(conv)) << "; " << settings;
    }
  }
}

TEST(VectorConvolution, BeginsDuringTheProductBefore) {
  const RunResult result = timed(bottleneck(kDepthwise, {}));
  EXPECT_LT(conv_of(result).counters.cycles, macs_of(kDepthwise) / 64 * 9 / 10);
  EXPECT_EQ(conv_of(result).counters.vector_macs, macs_of(kDepthwise));
}

TEST(VectorConvolution, StaysOnTheEngineWhereThatIsPromised) {
  const auto moves = [](const Tiling& tiling, const std::string& settings,
                        const RunOptions& options = {}) {
    return conv_of(timed(bottleneck(kDepthwise, tiling), settings, options)).counters.vector_macs >
           0;
  };
  EXPECT_TRUE(moves({}, ""));
  EXPECT_FALSE(moves({.m = 64}, ""));
  EXPECT_FALSE(moves({}, "mapper.vector_convolutions=false"));
  EXPECT_FALSE(moves({}, "array.overlap=false"));
  EXPECT_TRUE(moves(kOnLanes, "array.overlap=false"));
  EXPECT_TRUE(moves({}, "vector.lanes=1024", {.dtype = DType::int8, .unit = Unit::mma}));
  EXPECT_FALSE(moves({}, "vector.lanes=1024", {.dtype = DType::fp16, .unit = Unit::mma}));
}

TEST(VectorConvolution, ItsTilingCanBePinnedAgain) {
  const Workload free = test::side_by_side({{"conv", kDepthwise}});
  const RunResult chosen = timed(free);
  const Tiling tiling = parse_tiling(describe(tiling_of(conv_of(chosen).mapping).value()));
  EXPECT_EQ(tiling.on_vector_unit, true);
  EXPECT_EQ(test::total_of(timed(free, "", {.tilings = {{"conv", tiling}}})),
            test::total_of(chosen));
}

TEST(VectorConvolution, UtilisationCountsTheLanesInThePeak) {
  const RunResult result = timed(test::side_by_side({{"conv", kDepthwise}}), test::array_of(2, 2));
  const Figures total = total_figures(result);
  EXPECT_DOUBLE_EQ(peaks_of(result).tops, 2 * (4 + 64) / 1e3);
  EXPECT_DOUBLE_EQ(total.utilisation, total.tops / peaks_of(result).tops);
  EXPECT_THAT(total.utilisation, testing::AllOf(testing::Gt(0.8), testing::Le(1)));

  const RunResult hidden = timed(bottleneck(kDepthwise, {}), test::array_of(2, 2));
  EXPECT_LE(figures_of(conv_of(hidden), hidden).utilisation, 1);
}

TEST(VectorConvolution, WhatCannotBePinnedThereIsRefused) {
  const auto expect_refusal = [](const Shape& shape, const std::string& tiling, const char* cause,
                                 const RunOptions& options = {}) {
    const Workload workload =
        test::side_by_side({{"conv", shape, false, false, parse_tiling(tiling)}});
    EXPECT_THAT([&] { timed(workload, "sram.kib=64", options); }, test::refuses(cause));
  };
  expect_refusal(GemmShape{8, 8, 8}, "unit=vector", "only convolutions");
  expect_refusal(kDepthwise, "unit=vector,k=3", "only m, n and groups");
  expect_refusal(kDepthwise, "unit=vector,m=784,groups=96", "set sram.kib to at least");
  expect_refusal(kDepthwise, "unit=vector", "adds floats in blocks",
                 {.dtype = DType::fp16, .unit = Unit::mma});
  expect_refusal(kDepthwise, "unit=vector", "cannot run on the RTL", {.rtl_layers = {"conv"}});
  EXPECT_THAT([] { parse_tiling("unit=array"); }, test::refuses("engine or vector"));
}

}  // namespace
}  // namespace systole
