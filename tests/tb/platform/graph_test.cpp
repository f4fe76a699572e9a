// What must hold for layers that read each other, on any device.

#include <gmock/gmock.h>

#include <cstdlib>

#include "sw/import/device_file.h"

#include "tb/report/figures.h"
#include "tb/report/tables.h"
#include "tb/run/run.h"
#include "tests/support/errors.h"
#include "tests/support/plan_search.h"
#include "tests/support/protocol/watch.h"
#include "tests/support/random_runs.h"

namespace systole {
namespace {

using test::device_with;
using test::refuses;
using testing::HasSubstr;

SimulationOptions timing_only() { return {.timing_only = true}; }

Counters total_of(const RunResult& result) { return total_figures(result).counters; }

Shape random_layer(Dice& dice) {
  if (dice.one_in(2)) return test::random_shape(dice);
  if (dice.one_in(3))
    return BatchedGemmShape{dice.between(1, 9),
                            {dice.between(1, 20), dice.between(1, 5), dice.between(1, 9)}};
  VectorShape vector{static_cast<VectorOp>(dice.between(0, 7)), dice.between(1, 20),
                     dice.between(1, dice.among({40U, 900U})), dice.between(1, 9)};
  for (uint32_t count = dice.between(1, 5); count > 0; --count) {
    vector.operands.push_back(dice.one_in(2) ? vector.rows * vector.cols : dice.between(1, 600));
  }
  return vector;
}

/// Most operands are a part of an earlier output, and a few reach beyond it.
Workload random_graph(Dice& dice) {
  Workload workload;
  for (uint32_t count = dice.between(2, 7); count > 0; --count) {
    Layer layer{.name = "layer", .shape = random_layer(dice), .is_result = dice.one_in(8)};
    if (is_product(layer.shape)) {
      layer.bias = dice.one_in(2);
      layer.relu = dice.one_in(2);
    }
    for (const Matrix& operand : operand_matrices(layer.shape)) {
      Source source = layer.source(layer.sources.size());
      for (size_t maker = 0; maker < workload.layers.size(); ++maker) {
        const uint64_t made = output_matrix(workload.layers[maker].shape).elements();
        if (made >= operand.elements() && !dice.one_in(3)) {
          source = Source::from(maker,
                                dice.between(0, static_cast<uint32_t>(made - operand.elements())));
        } else if (dice.one_in(30)) {
          source = Source::from(maker);
        }
      }
      layer.sources.push_back(source);
    }
    workload.layers.push_back(layer);
  }
  return workload;
}

class AnyGraph : public testing::TestWithParam<int> {
 protected:
  void check(uint64_t seed) {
    Dice dice(seed);
    std::string settings = test::random_settings(dice);
    settings +=
        fmt::format("array.dataflow={} vector.lanes={} {}", dice.among({"os", "os", "ws", "is"}),
                    dice.among({1, 7, 64}), dice.one_in(2) ? "cores=1" : "");
    const DeviceConfig device = device_with(settings);
    const Workload workload = random_graph(dice);
    SCOPED_TRACE(fmt::format("seed {}:{}\n{}", seed, settings, workload_table(workload)));

    RunOptions options{.dtype = dice.among({DType::int8, DType::fp16, DType::bf16}), .seed = seed};
    if (dice.one_in(4) && device.sram.kib > 2) {
      options.unit = Unit::mma;
      options.dtype = dice.among({DType::int4, DType::int8, DType::e4m3, DType::fp16, DType::tf32});
    }
    const DType weights =
        dice.among({DType::int4, DType::int8, DType::e5m2, DType::e4m3, DType::bf16, DType::fp16});
    if (can_widen(weights, options.dtype)) options.weights_dtype = weights;
    const auto run = [&](const SimulationOptions& simulation) {
      const test::ProtocolWatch watch;
      options.simulation = simulation;
      options.simulation.probe = watch.probe();
      options.verify = !simulation.timing_only;
      RunResult result = run_workload(device, workload, options);
      EXPECT_THAT(watch.violations(), testing::IsEmpty());
      if (options.verify) {
        EXPECT_EQ(total_verdict(result)->mismatches, 0) << total_verdict(result)->first_mismatch;
      }
      return result.layers;
    };
    const auto tile = run({});
    const auto timing = run(timing_only());
    const bool has_pins = options.unit == Unit::array && device.array.dataflow == Dataflow::os;
    const auto cycle = has_pins ? run({Fidelity::cycle}) : tile;

    for (size_t i = 0; i < tile.size(); ++i) {
      const Shape& shape = workload.layers[i].shape;
      const Counters& counters = tile[i].counters;
      const bool is_kept = tile[i].mapping.keeping == Keeping::kept;
      kept_ += is_kept ? 1 : 0;
      EXPECT_EQ(counters, timing[i].counters);
      EXPECT_EQ(counters, cycle[i].counters);
      EXPECT_EQ(counters.macs, macs_of(shape));
      EXPECT_EQ(counters.compute_cycles + test::stall_cycles(counters), counters.cycles);
      EXPECT_LE(std::max(counters.stall_drain, counters.compute_cycles), counters.cycles);
      EXPECT_EQ(counters.dram_write_bytes, is_kept ? 0 : output_matrix(shape).bytes(options.dtype));
      EXPECT_FALSE(is_kept && workload.layers[i].is_result);
      EXPECT_EQ(tile[i].verdict.has_value(), is_product(shape));
      if (const auto* vector = std::get_if<VectorShape>(&shape)) {
        EXPECT_GE(counters.vector_cycles * device.cores * device.vector.lanes,
                  vector->rows * vector->cols * vector->steps);
      }
    }
  }

  int kept_ = 0;
};

TEST_P(AnyGraph, HasRightValuesAndTheSameCyclesAtEveryFidelity) {
  for (int round = 0; round < 100 && !HasFailure(); ++round) check(GetParam() * 1000 + round);
  EXPECT_GT(kept_, 20);
}

INSTANTIATE_TEST_SUITE_P(Seeds, AnyGraph, testing::Range(0, 4));

Workload chain(const std::vector<Shape>& shapes) {
  Workload workload;
  for (const Shape& shape : shapes) {
    Layer layer{fmt::format("layer{}", workload.layers.size()), shape};
    if (!workload.layers.empty()) layer.sources = {Source::from(workload.layers.size() - 1)};
    workload.layers.push_back(layer);
  }
  return workload;
}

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
  const Workload resnet = read_workload("resnet18");
  uint64_t before = kHuge;
  RunResult result;
  for (const int kib : {64, 256, 1024, 8192}) {
    result = run_workload(device_with(fmt::format("memory.kind=simple sram.kib={}", kib)), resnet,
                          {timing_only()});
    const uint64_t bytes = total_of(result).dram_read_bytes + total_of(result).dram_write_bytes;
    EXPECT_LE(bytes, std::exchange(before, bytes)) << kib;
  }
  EXPECT_EQ(total_of(result).dram_write_bytes, 1000);
  EXPECT_EQ(total_of(result).dram_read_bytes, result.stored_bytes + 224 * 224 * 3);
}

/// A reference that sees only zeros or infinities checks nothing.
TEST(Graph, ValuesStayAliveThroughManyLayers) {
  Workload deep = chain(std::vector<Shape>(30, GemmShape{16, 100, 100}));
  for (Layer& layer : deep.layers) layer.relu = true;
  for (const DType dtype : {DType::fp16, DType::bf16}) {
    const RunResult result = run_workload(default_device(), deep, {.dtype = dtype, .verify = true});
    const Fp64Error error = *result.layers.back().verdict->error;
    EXPECT_EQ(error.outputs, 1600);
    EXPECT_GT(error.squared_values, 1600);
  }
}

TEST(Windows, EachPixelLeavesTheMemoryOnce) {
  const ConvAxis axis{56, 3, 1, 1, 1, 1};
  Workload conv = chain({ConvShape{1, axis, axis, 3, 32}});
  const auto read = [&] {
    return total_of(run_workload(default_device(), conv, {.verify = true})).dram_read_bytes;
  };
  EXPECT_EQ(read(), 56 * 56 * 3 + 27 * 32);
  conv.layers[0].tiling.windows = false;
  EXPECT_EQ(read(), (3 * 56 - 2) * (3 * 56 - 2) * 3 + 27 * 32);
}

TEST(Depthwise, GroupsShareATile) {
  const ConvAxis axis{34, 3};
  const Workload depthwise = chain({ConvShape{1, axis, axis, 64, 64, 64}});
  const auto cycles = [&](const std::string& settings) {
    return total_of(run_workload(device_with("memory.kind=ideal " + settings), depthwise,
                                 {timing_only()}))
        .compute_cycles;
  };
  // 32 tiles of pixels for each group. Four groups of depth 9 outlast the 32 cycles of a drain.
  EXPECT_EQ(cycles(""), 32 * 16 * 36 + 62);
  EXPECT_EQ(cycles("array.overlap=false"), 32 * 64 * (9 + 62));
}

TEST(Prefetch, WeightsArriveWhileTheLayerBeforeComputes) {
  const Workload two =
      chain({VectorShape{VectorOp::pool, 1, 512, 4000, {512}}, GemmShape{1, 256, 512}});
  const RunResult result =
      run_workload(device_with("memory.kind=simple memory.gbps=8"), two, {timing_only()});
  EXPECT_GT(result.layers[0].counters.dram_read_bytes, 512 + 256 * 512 / 4);
  EXPECT_EQ(total_of(result).dram_read_bytes, 512 + 256 * 512);
}

TEST(VectorUnit, TakesItsLanesTimeAndMovesItsBytes) {
  const Workload softmax = chain({VectorShape{VectorOp::softmax, 64, 1024, 1, {65536}}});
  const auto run = [&](const std::string& settings) {
    return total_of(run_workload(device_with(settings), softmax, {timing_only(), DType::fp16}));
  };
  EXPECT_EQ(run("").vector_cycles, 65536 * 9 / 64);
  EXPECT_EQ(run("vector.lanes=16 vector.softmax_cycles=3").compute_cycles, 65536 * 3 / 16);
  EXPECT_EQ(run("cores=4").vector_cycles, 65536 * 9 / 64 / 4);
  EXPECT_EQ(run("").dram_read_bytes, 2 * 65536);
  EXPECT_EQ(run("").dram_write_bytes, 2 * 65536);
  EXPECT_EQ(run("sram.kib=2").dram_read_bytes, 4 * 65536) << "a row does not fit";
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
  product.layers[0].sources = {{}, {Source::Kind::cache}};
  EXPECT_EQ(read(), 2 * 200 + 300 * 200 * 2);
}

TEST(Tiling, AnyPinGivesRightValuesOrIsRefused) {
  Dice dice(5);
  int refused = 0;
  for (int round = 0; round < 400; ++round) {
    Workload workload = chain({test::random_shape(dice)});
    Tiling& pinned = workload.layers[0].tiling;
    for (const auto size : {&Tiling::m, &Tiling::n, &Tiling::k, &Tiling::groups}) {
      if (dice.one_in(2)) pinned.*size = dice.between(1, 40);
    }
    for (const auto flag : {&Tiling::n_outer, &Tiling::swap, &Tiling::windows}) {
      if (dice.one_in(3)) pinned.*flag = dice.one_in(2);
    }
    const std::string settings =
        test::random_settings(dice) + dice.among({"", "array.dataflow=ws"});
    SCOPED_TRACE(describe(workload.layers[0].shape) + " " + describe(pinned) + settings);
    RunOptions options{.verify = true};
    if (dice.one_in(3))
      options = {
          .dtype = dice.among({DType::int4, DType::fp16}), .verify = true, .unit = Unit::mma};
    try {
      const RunResult result = run_workload(device_with(settings), workload, options);
      EXPECT_EQ(total_verdict(result)->mismatches, 0);
      const Plan& plan = std::get<RatedPlan>(result.layers[0].mapping.plan).plan;
      const Dims whole = dims_of(workload.layers[0].shape);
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
  const Workload resnet = read_workload("resnet50");
  for (const std::string name : {"conv2_1a", "conv4_1c"}) {
    const Shape& shape = std::ranges::find(resnet.layers, name, &Layer::name)->shape;
    const test::SearchResult found =
        test::search_all_plans(test::operation_for(shape), default_device());
    EXPECT_GT(found.simulated, 100);
    EXPECT_LT(found.regret(), 0.03) << name;
  }
}

/// Prints the errors of docs/reference/validation.md.
TEST(Repeats, OneBlockStandsForTheOthersWithinOnePercent) {
  struct Case {
    const char* model;
    const char* settings;
    std::optional<Phase> phase;
  };
  const char* const chip =
      "cores=8 l2.kib=2048 memory.kind=simple memory.gbps=200 host.launch_us=5";
  for (const auto& [model, settings, phase] :
       {Case{"gpt2", "", Phase::decode}, Case{"gpt2", chip, Phase::decode},
        Case{"gpt2", chip, Phase::prefill}, Case{"bert-base", "", {}}}) {
    const Workload workload = read_workload(model, {.phase = phase, .seq = 64});
    const auto run = [&, device = device_with(settings)](std::optional<uint64_t> sample_bytes) {
      return run_workload(device, workload,
                          {.simulation = timing_only(), .sample_bytes = sample_bytes});
    };
    const RunResult full = run({});
    const RunResult once = run(uint64_t{256} << 20);
    EXPECT_EQ(repeated_layers(full), 0);
    EXPECT_GT(repeated_layers(once), workload.layers.size() * 7 / 10);
    EXPECT_THAT(run_table(once), HasSubstr("more (repeated)"));
    EXPECT_EQ(total_of(once).macs, total_of(full).macs);
    EXPECT_EQ(total_of(once).stall_launch, total_of(full).stall_launch);
    EXPECT_DOUBLE_EQ(once.copy_seconds, full.copy_seconds);
    const double error = real(total_of(once).cycles) / real(total_of(full).cycles) - 1;
    EXPECT_LT(std::abs(error), 0.01) << model << settings;
    EXPECT_NEAR(real(total_of(once).dram_read_bytes) / real(total_of(full).dram_read_bytes), 1,
                0.01);
    fmt::print("{} {}: {:.3f} %\n", model, settings, 100 * error);
  }
}

/// Runs with every block, and with each that repeats spared.
void expect_repeats_to_hold(const Workload& workload, const std::string& settings) {
  SCOPED_TRACE(settings);
  const DeviceConfig device = device_with("memory.kind=simple memory.gbps=34 " + settings);
  const RunResult full =
      run_workload(device, workload, {.simulation = timing_only(), .sample_bytes = {}});
  const RunResult spared =
      run_workload(device, workload, {.simulation = timing_only(), .sample_bytes = 4096});
  EXPECT_GE(repeated_layers(spared), workload.layers.size() / 2);
  EXPECT_NEAR(real(total_of(spared).cycles) / real(total_of(full).cycles), 1, 0.01);
  EXPECT_NEAR(real(total_of(spared).dram_read_bytes) / real(total_of(full).dram_read_bytes), 1,
              0.02);
}

TEST(Repeats, StandForBlocksThatFindTheL2AsWarm) {
  // Rows end within lines, so the first write to a buffer leaves misses that later ones lack.
  std::vector<Shape> shapes;
  for (int block = 0; block < 48; ++block) {
    shapes.insert(shapes.end(),
                  {GemmShape{512, 200, 8}, VectorShape{VectorOp::softmax, 512, 200, 1, {512 * 200}},
                   GemmShape{512, 8, 200}});
  }
  for (const char* l2 :
       {"l2.kib=4096 l2.line_bytes=4096", "l2.kib=256 l2.line_bytes=512", "l2.kib=64"})
    expect_repeats_to_hold(chain(shapes), std::string("sram.kib=32 ") + l2);
}

TEST(Repeats, SharedWeightsAreReadOnce) {
  Workload steps = chain(std::vector<Shape>(24, GemmShape{8, 256, 256}));
  for (size_t i = 1; i < steps.layers.size(); ++i)
    steps.layers[i].sources.push_back({Source::Kind::weights, 1});
  expect_repeats_to_hold(steps, "l2.kib=1024");
}

TEST(Repeats, StandForLayersThatPrefetchAsMuch) {
  std::vector<Shape> shapes(24, GemmShape{512, 128, 128});
  shapes.front() = GemmShape{512, 128, 8};
  shapes.back() = GemmShape{512, 8, 128};
  expect_repeats_to_hold(chain(shapes), "");
}

TEST(Repeats, BlocksThatAreMappedOtherwiseAreNoRepeats) {
  const Workload workload = read_workload("vit-b16", {.batch = 16});
  const auto run = [&](std::optional<uint64_t> sample_bytes) {
    return total_of(run_workload(load_device("tpu-v1"), workload,
                                 {.simulation = timing_only(), .sample_bytes = sample_bytes}));
  };
  const Counters full = run({});
  const Counters once = run(uint64_t{1} << 30);
  EXPECT_NEAR(real(once.cycles) / real(full.cycles), 1, 0.01);
  EXPECT_NEAR(real(once.dram_write_bytes) / real(full.dram_write_bytes), 1, 0.01);
}

TEST(Graph, SharedWeightsLieInMemoryOnce) {
  Workload steps = chain(std::vector<Shape>(5, GemmShape{1, 64, 64}));
  for (Layer& layer : steps.layers) layer.sources = {layer.source(0), {Source::Kind::weights, 1}};
  const RunResult result = run_workload(device_with("l2.kib=64"), steps, {.verify = true});
  EXPECT_EQ(total_verdict(result)->mismatches, 0);
  EXPECT_EQ(result.stored_bytes, 64 * 64);
  EXPECT_EQ(total_of(result).dram_read_bytes, 64 * 64 + 64);
}

TEST(Repeats, AModelMustStillFitWhole) {
  EXPECT_THAT([] { run_workload(default_device(), read_workload("llama3-8b"), {timing_only()}); },
              refuses("llama3-8b needs 7.", "GiB of device memory"));
}

}  // namespace
}  // namespace systole
