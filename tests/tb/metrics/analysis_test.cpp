// The roofline and the use of the PEs, against simulated runs.

#include <gmock/gmock.h>

#include <cmath>
#include <numeric>

#include "sw/workload/device_file.h"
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
              ElementsAre(types("int8", "fp16", "bf16", "fp32", "int16")));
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
      EXPECT_LE(figures_of(counters, Layer(), result).tops * 1e3, roof * (1 + 1e-9))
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
  // The third layer's weights set out during the second, which takes longer than it to compute.
  View last = chain.add("layer", GemmShape{128, 128, 8});
  for (const GemmShape& shape : {GemmShape{128, 32, 128}, {128, 128, 32}, {128, 128, 128}})
    last = chain.add("layer", shape, {last});
  const DeviceConfig device = device_with("memory.kind=simple memory.gbps=2 memory.latency_ns=0");
  const RunResult result = chain.time_on(device);
  expect_under_every_roof(result);

  const std::vector<double> bytes = levels_of(result).front().bytes;
  const auto counted = [&](size_t layer) {
    return real(result.layers[layer].counters.dram_read_bytes);
  };
  EXPECT_LT(bytes[2], counted(2));
  EXPECT_DOUBLE_EQ(bytes[0] + bytes[1] + bytes[2], counted(0) + counted(1) + counted(2));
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
    EXPECT_EQ(std::accumulate(use.macs.begin(), use.macs.end(), uint64_t{0}),
              total.counters.macs - total.counters.vector_macs);
    EXPECT_EQ(use.macs.front(), std::ranges::max(use.macs));
    EXPECT_LE(use.busy_share(0, 0), 1);
    if (total.counters.vector_macs > 0) continue;  // The peak then has the lanes too.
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

}  // namespace
}  // namespace systole
