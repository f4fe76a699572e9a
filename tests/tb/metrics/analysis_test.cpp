// The roofline, the use of the PEs and the advice, against simulated runs.

#include <gmock/gmock.h>

#include <cmath>
#include <numeric>

#include "sw/workload/device_file.h"
#include "tb/metrics/advice.h"
#include "tb/metrics/figures.h"
#include "tb/metrics/pe_use.h"
#include "tb/metrics/roofline.h"
#include "tests/support/random_runs.h"
#include "tests/tb/metrics/layer_list.h"

namespace systole {
namespace {

using test::device_with;
using test::LayerList;
using test::time_layer;
using testing::ElementsAre;
using testing::Field;
using testing::HasSubstr;

/// The KEY=VALUE that the advice names; empty if it names none.
std::string best_change(const Profile& result) {
  const std::string text = advice(result);
  const size_t end = text.find(" would help most.");
  if (end == std::string::npos) return "";
  const size_t begin = text.rfind(' ', end - 1) + 1;
  return text.substr(begin, end - begin);
}

/// Products and vector layers, which read each other where they can.
RunResult random_run(uint64_t seed) {
  Random random(seed);
  std::string settings = test::random_settings(random);
  settings += fmt::format("array.dataflow={} ", random.among({"os", "os", "ws", "is"}));
  if (random.one_in(2)) settings += "cores=1";
  const DeviceConfig device = device_with(settings);
  LayerList layers;
  std::vector<View> last;
  for (uint32_t count = random.between(1, 6); count > 0; --count) {
    Shape shape = test::random_shape(random);
    if (random.one_in(5)) shape = VectorShape{VectorOp::gelu, 9, 20};
    if (random.one_in(5)) shape = BatchedGemmShape{random.between(2, 9), {7, 2, 3}};
    Tiling tiling;
    if (is_product(shape) && device.sram.kib > 5 && random.one_in(4))
      tiling.m = random.between(1, 9);
    const uint64_t wanted = is_product(shape) ? input_matrix(shape).elements() : 180;
    if (!last.empty() && last.front().elements() < wanted) last.clear();
    last = {layers.add("layer", shape, last, tiling)};
  }
  const Unit unit = random.one_in(4) && device.sram.kib > 2 ? Unit::mma : Unit::array;
  return layers.time_on(device, {.dtype = random.among({DType::int8, DType::fp16}), .unit = unit});
}

TEST(Roofline, HasItsRidgeWhereTheRoofsMeet) {
  const Roofline roofline{400, 50};
  EXPECT_EQ(roofline.ridge(), 8);
  EXPECT_EQ(roofline.attainable_gops(0.75), 37.5);
  EXPECT_EQ(roofline.attainable_gops(30), 400);
  EXPECT_EQ(roofline.attainable_gops(intensity_of(1, 0)), 400);
  EXPECT_EQ(roofline.of_one_core(8).ridge(), 1);
}

TEST(Roofline, HasACeilingForEachTypeThatTheEngineHas) {
  const auto types = [](auto... names) { return Field(&Ceiling::dtypes, ElementsAre(names...)); };
  EXPECT_THAT(ceilings_of(default_device(), Unit::array),
              ElementsAre(types("int8", "fp16", "bf16")));
  EXPECT_THAT(ceilings_of(device_with("array.datapaths=int8"), Unit::array),
              ElementsAre(types("int8")));
  const std::vector<Ceiling> a100 = ceilings_of(load_device("a100"), Unit::mma);
  ASSERT_THAT(a100,
              ElementsAre(types("int4"), types("int8"), types("fp16", "bf16"), types("tf32")));
  EXPECT_NEAR(a100[2].gops, 312e3, 500);
}

TEST(Roofline, HasALevelForEachPartWithABandwidth) {
  const auto names = [](const std::string& settings) {
    std::vector<std::string_view> found;
    for (const Level& level : levels_of(time_layer(device_with(settings), GemmShape{8, 8, 8})))
      found.push_back(level.name);
    return found;
  };
  EXPECT_THAT(names("l2.kib=64"), ElementsAre("HBM", "SRAM banks"));
  EXPECT_THAT(names("l2.kib=64 l2.bytes_per_cycle=64 sram.engine_bytes_per_cycle=8"),
              ElementsAre("HBM", "L2", "SRAM banks", "SRAM ports"));
  EXPECT_THAT(names("memory.kind=ideal"), ElementsAre("DMA, each way", "SRAM banks"));
}

void expect_under_every_roof(const RunResult& result) {
  for (const Level& level : levels_of(result)) {
    for (size_t i = 0; i < result.layers.size(); ++i) {
      const Counters& counters = result.layers[i].counters;
      const double roof =
          level.roofline.attainable_gops(intensity_of(counters.macs, level.bytes[i]));
      EXPECT_LE(figures_of(counters, result).tops * 1e3, roof * (1 + 1e-9))
          << level.name << ", layer " << i;
    }
  }
}

TEST(Roofline, NoLayerOfARandomRunLiesAboveItAndNoByteIsLost) {
  for (uint64_t seed = 0; seed < 400 && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    const RunResult result = random_run(seed);
    expect_under_every_roof(result);
    if (result.device.memory.kind == MemoryKind::ideal) continue;
    const Counters total = total_figures(result).counters;
    const std::vector<double> bytes = levels_of(result).front().bytes;
    EXPECT_NEAR(std::accumulate(bytes.begin(), bytes.end(), 0.0),
                real(total.dram_read_bytes + total.dram_write_bytes), 1e-3);
    // No more is backdated than can be under way at a barrier.
    const DeviceConfig& device = result.device;
    const double under_way =
        real(device.cores) * device.dma.bursts_in_flight * device.dma.burst_bytes;
    for (size_t i = 0; i < bytes.size(); ++i) {
      const Counters& counters = result.layers[i].counters;
      EXPECT_NEAR(bytes[i], real(counters.dram_read_bytes + counters.dram_write_bytes), under_way);
    }
  }
}

TEST(Roofline, CountsABurstThatStraddlesABarrierWhereItCrossed) {
  LayerList chain;
  View last = chain.add("layer", GemmShape{128, 64, 8});
  for (const GemmShape& shape : {GemmShape{128, 64, 64}, {128, 128, 64}, {128, 128, 128}})
    last = chain.add("layer", shape, {last});
  const DeviceConfig device = device_with("memory.kind=simple memory.gbps=4 memory.latency_ns=0");
  const RunResult result = chain.time_on(device);
  expect_under_every_roof(result);

  const std::vector<double> bytes = levels_of(result).front().bytes;
  const auto counted = [&](size_t layer) {
    return real(result.layers[layer].counters.dram_read_bytes);
  };
  EXPECT_LT(bytes[1], counted(1));
  EXPECT_DOUBLE_EQ(bytes[0] + bytes[1], counted(0) + counted(1));
}

TEST(Roofline, NoLayerLiesAboveItOnAnyPreset) {
  for (const std::string& preset : device_presets()) {
    SCOPED_TRACE(preset);
    expect_under_every_roof(
        run({WorkloadFile{"resnet18"}, load_device(preset), {{.timing_only = true}}}));
  }
}

TEST(PeUse, AddsUpToTheCounters) {
  for (uint64_t seed = 0; seed < 400 && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    const RunResult result = random_run(seed);
    const Figures total = total_figures(result);
    const PeUse use = pe_use_of(result, 1 + seed % 13);
    EXPECT_EQ(std::accumulate(use.macs.begin(), use.macs.end(), uint64_t{0}), total.counters.macs);
    EXPECT_EQ(use.macs.front(), std::ranges::max(use.macs));
    EXPECT_LE(use.busy_share(0, 0), 1);
    EXPECT_NEAR(pe_use_of(result, 1).busy_share(0, 0), total.utilisation, 1e-12);
  }
}

TEST(PeUse, ShowsWhereTheTilesLie) {
  const auto macs = [](const std::string& settings, const Shape& shape, const Tiling& tiling = {}) {
    return pe_use_of(time_layer(device_with(settings), shape, {}, tiling), 32).macs;
  };
  const std::string array = test::array_of(2, 3);
  const GemmShape shape{3, 2, 5};
  EXPECT_THAT(macs(array, shape), ElementsAre(10, 10, 0, 5, 5, 0));
  EXPECT_THAT(macs(array, shape, {.swap = true}), ElementsAre(5, 5, 5, 5, 5, 5));
  EXPECT_THAT(macs(array, shape, {.m = 1}), ElementsAre(15, 15, 0, 0, 0, 0));
  EXPECT_THAT(macs(array + "array.dataflow=ws", shape), ElementsAre(9, 9, 0, 6, 6, 0));
  EXPECT_THAT(macs(array + "array.dataflow=is", shape), ElementsAre(6, 6, 6, 4, 4, 4));
  // Three groups of depth 1: two share a tile, and the third has its own.
  EXPECT_THAT(macs(array, BatchedGemmShape{3, {2, 1, 1}}, {.groups = 3}),
              ElementsAre(2, 1, 0, 2, 1, 0));
}

/// Every setting that is a number is doubled and halved, and every other is switched.
std::vector<std::string> single_changes(const DeviceConfig& device) {
  std::vector<std::string> changes{"mapper.swap=true", "array.overlap=true", "array.dataflow=os",
                                   "array.dataflow=ws", "array.dataflow=is"};
  for (const char* key : {"array.rows", "array.cols", "mma.macs_per_cycle", "mma.pipeline_cycles",
                          "vector.lanes", "sram.kib", "sram.banks", "sram.engine_bytes_per_cycle",
                          "dma.bytes_per_cycle", "dma.bursts_in_flight", "command.queue_depth",
                          "interconnect.bytes_per_cycle", "l2.bytes_per_cycle", "memory.channels",
                          "memory.gbps", "memory.latency_ns", "host.launch_us"}) {
    const double value = std::stod(setting_text(device, key));
    if (value > 0) changes.push_back(fmt::format("{}={}", key, value * 2));
    if (value >= 2) changes.push_back(fmt::format("{}={}", key, std::floor(value / 2)));
  }
  return changes;
}

struct Case {
  const char* limit;
  const char* settings;
  Shape shape;
  Unit unit = Unit::array;
};

TEST(Advice, NamesTheLimitAndAChangeThatGainsNearlyTheMost) {
  const GemmShape square{256, 256, 256};
  const GemmShape thin{4, 512, 512};
  const ConvAxis axis{28, 3, 1, 1, 1, 1};
  const std::vector<Case> cases{
      {"The array", "array.rows=8 array.cols=8", square},
      {"PEs empty", "array.rows=8 array.cols=8", GemmShape{512, 2, 128}},
      {"mapper.swap=true", "array.rows=64 array.cols=2 memory.kind=ideal", GemmShape{2, 512, 128}},
      {"array.overlap=true", "array.overlap=false memory.kind=ideal dma.bytes_per_cycle=512",
       GemmShape{256, 256, 32}},
      {"array.dataflow", "array.dataflow=ws array.rows=8 array.cols=8", GemmShape{8, 256, 256}},
      {"The array", "", ConvShape{1, axis, axis, 32, 32, 32}},
      {"The MMA unit", "mma.macs_per_cycle=64", square, Unit::mma},
      {"partial sums", "mma.pipeline_cycles=512", GemmShape{16, 8, 2048}, Unit::mma},
      {"The vector unit", "vector.lanes=8", VectorShape{VectorOp::gelu, 64, 512}},
      {"The memory limits", "array.rows=128 array.cols=128", thin},
      {"The memory limits", "memory.kind=simple memory.gbps=2", square},
      {"for want of sram.kib", "memory.kind=simple memory.gbps=2 sram.kib=16", square},
      {"The memory's latency", "memory.kind=simple memory.latency_ns=5000", GemmShape{8, 8, 8}},
      {"The memory's latency", "memory.kind=simple memory.latency_ns=2000 dma.bursts_in_flight=1",
       thin},
      {"The DMA", "dma.bytes_per_cycle=4", square},
      {"The SRAM's bandwidth", "sram.banks=1 sram.bank_bytes_per_cycle=4", square},
      {"way to the SRAM", "sram.engine_bytes_per_cycle=8", square},
      {"array.dataflow=os", "sram.engine_bytes_per_cycle=64 array.rows=8 array.dataflow=ws",
       square},
      {"The interconnect", "cores=4 interconnect.bytes_per_cycle=4", square},
      {"The L2", "cores=4 l2.kib=512 l2.bytes_per_cycle=8", square},
      {"The launch", "host.launch_us=100", square}};
  for (const Case& each : cases) {
    const auto run_with = [&](const std::string& change) {
      return time_layer(device_with(each.settings + (" " + change)), each.shape,
                        {.unit = each.unit});
    };
    const RunResult result = run_with("");
    const auto gain = [&](const std::string& change) {
      return 1 - total_figures(run_with(change)).seconds / total_figures(result).seconds;
    };
    SCOPED_TRACE(fmt::format("{}: {}", each.settings, advice(result)));
    EXPECT_THAT(advice(result), HasSubstr(each.limit));
    EXPECT_THAT(best_change(result), HasSubstr("="));
    const double advised = gain(best_change(result));
    for (const std::string& change : single_changes(result.device))
      EXPECT_GE(advised, 0.8 * gain(change)) << change;
  }
}

TEST(Advice, DoesNotBlameTheDmaOfCoresThatPrefetchAtABarrier) {
  LayerList layers;
  for (int block = 0; block < 3; ++block) {
    layers.add("norm", VectorShape{VectorOp::norm, 1, 4096});
    layers.add("projection", GemmShape{1, 4096, 4096});
  }
  DeviceConfig device = load_device("a100");
  device.host.launch_us = 0;
  EXPECT_EQ(best_change(layers.time_on(device)), "memory.gbps=4078");
}

TEST(Advice, StaysWithinTheRangeOfASetting) {
  const DeviceConfig device = device_with("memory.kind=ideal vector.lanes=1 array.cols=1024");
  const RunResult wide = run({GemmRequest{{32, 4096, 64}}, device, {{.timing_only = true}}});
  EXPECT_NO_THROW(device_with(best_change(wide)));
  EXPECT_THAT(best_change(wide), testing::Not(HasSubstr("array.cols")));
}

TEST(Advice, AdmitsWhenNoOneChangeHelps) {
  const Counters counters{.cycles = 1000, .compute_cycles = 10, .stall_command = 990};
  const Profile result{.device = default_device(), .layers = {{{"layer", GemmShape{}}, counters}}};
  EXPECT_EQ(best_change(result), "");
  EXPECT_THAT(advice(result), HasSubstr("No one part limits this run"));
}

}  // namespace
}  // namespace systole
