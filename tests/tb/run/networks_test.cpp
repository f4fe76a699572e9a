// What the mapper makes of layers that read each other.

#include <gmock/gmock.h>

#include "tb/metrics/figures.h"
#include "tests/support/errors.h"
#include "tests/support/networks.h"
#include "tests/support/plan_search.h"
#include "tests/support/random_runs.h"
#include "tests/support/tensors.h"

namespace systole {
namespace {

using test::chain;
using test::device_with;
using test::run_workload;
using test::timing_only;
using test::total_of;
using testing::HasSubstr;

TEST(Keeping, AnOutputThatFitsNeverReachesTheMemory) {
  const Workload two = chain({GemmShape{512, 256, 64}, GemmShape{512, 32, 256}});
  const auto traffic = [&](const std::string& settings) {
    const Counters total = total_of(run_workload(device_with(settings), two, {timing_only()}));
    return std::pair(total.dram_read_bytes, total.dram_write_bytes);
  };
  const uint64_t read = 512 * 64 + 64 * 256 + 256 * 32;
  const uint64_t between = 512 * 256;
  const uint64_t written = 512 * 32;
  EXPECT_EQ(traffic(""), std::pair(read, written));
  EXPECT_EQ(traffic("mapper.keep_outputs=false"), std::pair(read + between, written + between));
  EXPECT_EQ(traffic("sram.kib=128").second, written + between);
}

TEST(Keeping, MoreSramMeansLessTrafficDownToTheWeights) {
  const Workload resnet = import_workload("resnet18");
  uint64_t before = kHuge;
  RunResult result;
  for (const int kib : {64, 256, 1024, 8192}) {
    // A narrower DMA is so busy with the first layer's windows that its output is quicker in
    // memory.
    const std::string settings =
        fmt::format("memory.kind=simple dma.bytes_per_cycle=256 sram.kib={}", kib);
    result = run_workload(device_with(settings), resnet, {timing_only()});
    const uint64_t bytes = total_of(result).dram_read_bytes + total_of(result).dram_write_bytes;
    EXPECT_LE(bytes, std::exchange(before, bytes)) << kib;
  }
  EXPECT_EQ(total_of(result).dram_write_bytes, 1000);
  EXPECT_EQ(total_of(result).dram_read_bytes, result.stored_bytes + 224 * 224 * 3);
}

TEST(Graph, AnAnswerThatTheDefaultTypeSpoilsIsRefused) {
  GraphBuilder builder;
  const auto given = [&](const Sizes& shape, Origin origin) {
    return builder.add(
        {.shape = shape, .origin = origin, .values = store(std::vector{300.0, 300.0})});
  };
  const View large = builder.product(given({1, 2}, Origin::input), given({2, 1}, Origin::weights));
  builder.output("y", builder.apply(Function::subtract, {large, large}));
  const auto run_in = [&](std::optional<DType> dtype) {
    const RunRequest request{Workload{.graph = builder.graph, .stated_dtype = DType::fp32},
                             default_device(),
                             {.dtype = dtype}};
    PreparedWorkload prepared = prepare(request);
    prepared.has_given_inputs = true;
    return run(prepared, request.device, request.options);
  };
  EXPECT_THAT([&] { run_in({}); }, test::refuses("'y'", "NaN", "--dtype bf16"));
  EXPECT_THAT(run_in(DType::fp16).workload.warnings, testing::ElementsAre(HasSubstr("65504")));
  EXPECT_THAT(run_in(DType::bf16).outputs.at(0).numbers(), testing::ElementsAre(0));
}

/// A reference that sees only zeros or infinities checks nothing.
TEST(Graph, ValuesStayAliveThroughManyLayers) {
  const Workload deep = chain(std::vector<Shape>(30, GemmShape{16, 100, 100}), /*relu=*/true);
  for (const DType dtype : {DType::fp16, DType::bf16}) {
    const RunResult result = run_workload(default_device(), deep, {.dtype = dtype, .verify = true});
    const Fp64Error error = *result.verdicts.back().error;
    EXPECT_EQ(error.outputs, 1600);
    EXPECT_GT(error.squared_values / 1600, 0.01);
  }
}

/// Outputs that were mostly saturated, zero or infinite would let a wrong sum through.
TEST(Graph, SeededValuesGiveOutputsThatTellSumsApart) {
  for (const uint64_t depth : {9, 147, 4608}) {
    const Workload product = test::side_by_side({{"layer", GemmShape{32, 32, depth}, true}});
    const auto output = [&](DType dtype) {
      return test::output_bytes(
          run_workload(default_device(), product, {.dtype = dtype, .unit = Unit::mma}));
    };
    const auto integers = test::same_bytes<int8_t>(output(DType::int8));
    EXPECT_GT(std::set(integers.begin(), integers.end()).size(), 150) << depth;
    EXPECT_LT(std::ranges::count(integers, 127) + std::ranges::count(integers, -128), 200) << depth;
    for (const DType dtype : {DType::int4, DType::e4m3, DType::e5m2}) {
      const std::vector<uint8_t> bytes = output(dtype);
      EXPECT_GT(std::set(bytes.begin(), bytes.end()).size(), 60) << depth << info(dtype).name;
    }
    for (const DType dtype : {DType::fp16, DType::bf16}) {
      const auto halves = test::same_bytes<uint16_t>(output(dtype));
      EXPECT_GT(std::set(halves.begin(), halves.end()).size(), 500) << depth;
    }
  }
}

TEST(Graph, EachGroupOfAProductHasItsOwnBias) {
  GraphBuilder builder;
  const View a = test::seeded(builder, {4, 5, 7}, Origin::input);
  const View b = test::seeded(builder, {4, 7, 3});
  const View sums = builder.product(a, b, {}, test::seeded(builder, {4, 1, 3}));
  const RunResult result =
      run_workload(default_device(), test::ending_in(builder, sums), {.verify = true});
  EXPECT_EQ(result.verdicts.at(0).outputs, 4 * 5 * 3);
  EXPECT_EQ(result.verdicts.at(0).mismatches, 0);
}

TEST(Windows, EachPixelLeavesTheMemoryOnce) {
  const ConvAxis axis{56, 3, 1, 1, 1, 1};
  Workload conv = chain({ConvShape{1, axis, axis, 3, 32}});
  const auto read = [&] {
    return total_of(run_workload(default_device(), conv, {.verify = true})).dram_read_bytes;
  };
  EXPECT_EQ(read(), 56 * 56 * 3 + 27 * 32);
  conv.graph.nodes[0].label.tiling.windows = false;
  EXPECT_EQ(read(), (3 * 56 - 2) * (3 * 56 - 2) * 3 + 27 * 32);
}

TEST(Depthwise, GroupsShareATile) {
  const ConvAxis axis{34, 3};
  const Workload depthwise = chain({ConvShape{1, axis, axis, 64, 64, 64}});
  const auto cycles = [&](const std::string& settings) {
    return total_of(run_workload(device_with("memory.kind=ideal mapper.vector_convolutions=false " +
                                             settings),
                                 depthwise, {timing_only()}))
        .compute_cycles;
  };
  // 32 tiles of pixels for each group. Four groups of depth 9 outlast the 32 cycles of a drain.
  EXPECT_EQ(cycles(""), 32 * 16 * 36 + 62);
  EXPECT_EQ(cycles("array.overlap=false"), 32 * 64 * (9 + 62));
}

TEST(Prefetch, WeightsArriveWhileTheLayerBeforeComputes) {
  GraphBuilder builder;
  const View x = test::seeded(builder, {512, 1}, Origin::input);
  const View slow = builder.apply_to_rows(Function::mean, 1, {builder.broadcast(x, {512, 4000})});
  const Workload two =
      test::ending_in(builder, test::add_layer(builder, {"fc", GemmShape{1, 256, 512}}, slow));
  const RunResult result =
      run_workload(device_with("memory.kind=simple memory.gbps=8"), two, {timing_only()});
  EXPECT_GT(result.layers[0].counters.dram_read_bytes, 512 + 256 * 512 / 4);
  EXPECT_EQ(total_of(result).dram_read_bytes, 512 + 256 * 512);
}

TEST(VectorUnit, TakesItsLanesTimeAndMovesItsBytes) {
  GraphBuilder builder;
  const Workload softmax =
      test::ending_in(builder, builder.softmax(test::seeded(builder, {64, 1024}, Origin::input)));
  const auto run = [&](const std::string& settings) {
    return total_of(run_workload(device_with(settings), softmax, {timing_only(), DType::fp16}));
  };
  EXPECT_EQ(run("").vector_cycles, 65536 * 9 / 64);
  EXPECT_EQ(run("vector.lanes=16 vector.softmax_cycles=3").compute_cycles, 65536 * 3 / 16);
  EXPECT_EQ(run("cores=4").vector_cycles, 65536 * 9 / 64 / 4);
  EXPECT_EQ(run("").dram_read_bytes, 2 * 65536);
  EXPECT_EQ(run("").dram_write_bytes, 2 * 65536);
  EXPECT_EQ(run("sram.kib=2").dram_read_bytes, 3 * 2 * 65536) << "a row does not fit";
  EXPECT_EQ(run("sram.kib=2").dram_write_bytes, 2 * 65536);
}

TEST(NarrowWeights, MoveFewerBytesAndOnlyWeightsAreNarrow) {
  Workload product = chain({GemmShape{1, 300, 200}});
  const auto read = [&] {
    RunOptions options{.dtype = DType::fp16, .verify = true, .weights_dtype = DType::int4};
    const RunResult result = run_workload(default_device(), product, options);
    EXPECT_EQ(total_verdict(result)->mismatches, 0);
    return total_of(result).dram_read_bytes;
  };
  EXPECT_EQ(read(), 2 * 200 + 300 * 200 / 2);
  product.graph.tensors[product.graph.nodes[0].inputs[1].tensor].origin = Origin::state;
  EXPECT_EQ(read(), 2 * 200 + 300 * 200 * 2);
}

TEST(Tiling, AnyPinGivesRightValuesOrIsRefused) {
  Random random(5);
  int refused = 0;
  for (int round = 0; round < 400; ++round) {
    const Shape shape = test::random_shape(random);
    Workload workload = chain({shape});
    Tiling& pinned = workload.graph.nodes[0].label.tiling;
    for (const auto size : {&Tiling::m, &Tiling::n, &Tiling::k, &Tiling::groups}) {
      if (random.one_in(2)) pinned.*size = random.between(1, 40);
    }
    for (const auto flag : {&Tiling::n_outer, &Tiling::swap, &Tiling::windows}) {
      if (random.one_in(3)) pinned.*flag = random.one_in(2);
    }
    const std::string settings =
        test::random_settings(random) + random.among({"", "array.dataflow=ws"});
    SCOPED_TRACE(describe(shape) + " " + describe(pinned) + settings);
    RunOptions options{.verify = true};
    if (random.one_in(3))
      options = {
          .dtype = random.among({DType::int4, DType::fp16}), .verify = true, .unit = Unit::mma};
    try {
      const RunResult result = run_workload(device_with(settings), workload, options);
      EXPECT_EQ(total_verdict(result)->mismatches, 0);
      const Plan& plan = std::get<RatedPlan>(result.layers[0].mapping.plan).plan;
      const Dims whole = dims_of(shape);
      EXPECT_EQ(plan.block.m, std::min(pinned.m.value_or(plan.block.m), whole.m));
      EXPECT_EQ(plan.block.n, std::min(pinned.n.value_or(plan.block.n), whole.n));
      EXPECT_EQ(plan.block.k, std::min(pinned.k.value_or(plan.block.k), whole.k));
      EXPECT_EQ(plan.block.groups,
                std::min(pinned.groups.value_or(plan.block.groups), whole.groups));
      EXPECT_EQ(plan.order.n_outer, pinned.n_outer.value_or(plan.order.n_outer));
      EXPECT_EQ(plan.swap, pinned.swap.value_or(plan.swap));
      EXPECT_EQ(plan.image_rows > 0, pinned.windows.value_or(plan.image_rows > 0));
    } catch (const InputError& error) {
      EXPECT_THAT(error.what(),
                  testing::AnyOf(HasSubstr("is not possible"), HasSubstr("too small")));
      ++refused;
    }
  }
  EXPECT_LT(refused, 200);
}

/// `./dev bench` does this for every layer.
TEST(Mapper, IsWithinThreePercentOfTheBestThatASearchFinds) {
  const std::vector<Layer> layers = prepare({WorkloadFile{"resnet50"}}).schedule.layers;
  for (const std::string name : {"conv2_1a", "conv4_1c"}) {
    const Shape& shape = std::ranges::find(layers, name, &Layer::name)->shape;
    const test::SearchResult found =
        test::search_all_plans(test::operation_for(shape), default_device());
    EXPECT_GT(found.simulated, 100);
    EXPECT_LT(found.regret(), 0.03) << name;
  }
}

TEST(Graph, SharedWeightsLieInMemoryOnce) {
  const Workload steps = test::steps_with_one_matrix(5, 1, 64);
  const RunResult result = run_workload(device_with("l2.kib=64"), steps, {.verify = true});
  EXPECT_EQ(total_verdict(result)->mismatches, 0);
  EXPECT_EQ(result.stored_bytes, 64 * 64);
  EXPECT_EQ(total_of(result).dram_read_bytes, 64 * 64 + 64);
}

}  // namespace
}  // namespace systole
