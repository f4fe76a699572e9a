// The MMA unit's RTL and its clocked model, inside the whole device.

#include <fmt/core.h>
#include <gmock/gmock.h>

#include "sc_models/compute/array_pins.h"
#include "tests/support/edited_rtl.h"
#include "tests/support/errors.h"
#include "tests/support/networks.h"
#include "tests/support/random_runs.h"
#include "tests/support/tensors.h"

namespace systole {
namespace {

using test::device_with;
using test::refuses;
using testing::HasSubstr;
using testing::ThrowsMessage;

/// With the rates and depths of the regression's units, whose builds they share.
constexpr std::array kBuiltUnits{
    "", "mma.profile=b200 mma.macs_per_cycle=32 mma.pipeline_cycles=20",
    "mma.profile=b200 mma.macs_per_cycle=48 mma.pipeline_cycles=2 mma.block_length=32 "
    "mma.kept_bits=40 mma.rounding=nearest_even"};

struct Observed {
  std::vector<Counters> counters;
  std::vector<uint8_t> bytes;

  bool operator==(const Observed&) const = default;
};

Observed observe(const std::string& settings, const Workload& network, RunOptions options,
                 const SimulationOptions& simulation) {
  options.simulation = simulation;
  options.unit = Unit::mma;
  options.verify = true;
  const RunResult result = test::run_workload(
      device_with("mapper.vector_convolutions=false " + settings), network, options);
  EXPECT_EQ(mismatch_in(result), "");
  Observed observed{.bytes = test::output_bytes(result)};
  for (const LayerProfile& layer : result.layers) observed.counters.push_back(layer.counters);
  return observed;
}

/// Slices of K, swaps, groups, narrow ports and several cores, on a `unit` that has the `types`.
void expect_the_tile_models(Fidelity fidelity, Random& random, const std::string& unit,
                            std::initializer_list<DType> types) {
  const std::string settings =
      test::random_settings(random) +
      fmt::format("{} sram.kib={} acc.kib={} mma.efficiency={}", unit, random.among({16, 20, 1024}),
                  random.among({0, 0, 8}), random.among({1.0, 1.0, 0.93, 0.37}));
  const Workload network = test::side_by_side(
      {{"any", test::random_shape(random), random.one_in(2), random.one_in(2)},
       {.name = "sliced",
        .shape = GemmShape{random.between(1, 40), random.between(1, 20), random.between(65, 300)},
        .tiling = {.k = 64}}});
  RunOptions options{.dtype = random.among(types)};
  if (!info(*options.dtype).is_float && random.one_in(2)) options.float_sums = true;
  SCOPED_TRACE(fmt::format("{} {}", info(*options.dtype).name, settings));
  const Observed clocked = observe(settings, network, options, {fidelity});
  const Observed tile = observe(settings, network, options, {});
  EXPECT_EQ(clocked.counters, tile.counters);
  EXPECT_TRUE(clocked.bytes == tile.bytes);
}

TEST(ClockedMma, GivesTheTileModelsBitsAndCountersAtAnyRateAndDepth) {
  using enum DType;
  for (uint64_t seed = 0; seed < 100 && !HasFailure(); ++seed) {
    Random random(seed);
    const std::string unit = fmt::format(
        "mma.profile={} mma.macs_per_cycle={} mma.pipeline_cycles={}",
        random.among({"ieee", "ada", "h100", "b200"}),
        random.among({16, 48, 256, 768, 1024, 2048, 4096, 6144, 16384}), random.between(1, 40));
    expect_the_tile_models(Fidelity::cycle, random, unit,
                           {int4, int8, fp16, bf16, tf32, e4m3, e5m2});
  }
}

TEST(RtlMmaDevice, GivesTheTileModelsBitsAndCounters) {
  using enum DType;
  for (uint64_t seed = 0; seed < 12 && !HasFailure(); ++seed) {
    Random random(seed);
    expect_the_tile_models(Fidelity::rtl, random, kBuiltUnits[seed % 2],
                           {int4, int8, fp16, bf16, tf32, e4m3});
    if (seed % 2 == 0) expect_the_tile_models(Fidelity::rtl, random, kBuiltUnits[2], {int4, e5m2});
  }
}

// No mapping goes on from sums in another shape, or puts two types in one beat.
TEST(ClockedMma, AnySequenceOfMatmulsGivesTheTileModels) {
  for (uint64_t seed = 0; seed < 200 && !HasFailure(); ++seed) {
    const auto run = [&](Fidelity fidelity) {
      Random random(seed);
      Platform platform(
          device_with(fmt::format("mma.macs_per_cycle={} mma.pipeline_cycles={} mma.efficiency={} "
                                  "sram.engine_bytes_per_cycle={}",
                                  random.among({512, 2048, 6144}), random.between(1, 12),
                                  random.among({1.0, 0.77}), random.among({0, 0, 500}))),
          {fidelity});
      Driver& driver = platform.driver();
      const Buffer data = test::upload(driver, random.bytes(8192));
      Ring ring(platform.bus(), driver.allocate(32 * kDescriptorBytes));
      ring.push({Load{.address = data.address, .rows = 1, .cols = 8192}});
      constexpr uint32_t kMatmuls = 12;
      for (uint32_t i = 0; i < kMatmuls; ++i) {
        ring.push({Matmul{.b = 2048,
                          .sums = random.among({4096U, 4096U, 4160U, 6144U}),
                          .m = random.among({17U, 17U, 3U}),
                          .n = random.among({9U, 9U, 20U}),
                          .k = random.between(1, 40),
                          .dtype = random.among({DType::int8, DType::fp16}),
                          .start = random.among({Start::zero, Start::addend, Start::partial_sums}),
                          .unit = Unit::mma},
                   {1, 0, 0}});
      }
      ring.push({Store{.address = data.address, .sums = 4096, .rows = 1, .cols = 1024},
                 {0, kMatmuls, 0}});
      ring.push({Barrier{.last = true}});
      const std::vector<Counters> counters = ring.wait();
      return Observed{counters, test::download(driver, data)};
    };
    const Observed clocked = run(Fidelity::cycle);
    const Observed tile = run(Fidelity::tile);
    EXPECT_EQ(clocked.counters, tile.counters) << seed;
    EXPECT_TRUE(clocked.bytes == tile.bytes) << seed;
  }
}

Observed observe_products(const std::string& settings, const SimulationOptions& simulation) {
  const Workload network =
      test::side_by_side({{"wide", GemmShape{20, 9, 40}}, {"deep", GemmShape{2, 1, 96}}});
  return observe("memory.kind=ideal " + settings, network, {.dtype = DType::int8}, simulation);
}

/// A unit of one lane for integers and FP8, which is quick to build.
constexpr const char* kLeastUnit = "mma.macs_per_cycle=16 mma.block_length=32 ";

// So equal cycles are no tautology, and only the chosen layers run on the RTL.
TEST(RtlMmaDevice, CyclesAreReadFromThePins) {
  test::EditedRtl slower("mma");
  slower.replace("systole_mma.sv", ".PipelineCycles(PipelineCycles)",
                 ".PipelineCycles(PipelineCycles + 5)");
  slower.replace("systole_mma.sv", ".PipelineCycles(PipelineCycles)",
                 ".PipelineCycles(PipelineCycles + 5)");
  const std::string unit = std::string(kLeastUnit) + "mma.pipeline_cycles=200";
  const Observed model = observe_products(unit, {});
  const Observed mixed = observe_products(unit, {.rtl_layers = {1}, .rtl_folder = slower.folder()});
  EXPECT_EQ(mixed.counters[0], model.counters[0]);
  EXPECT_EQ(mixed.counters[1].cycles,
            model.counters[1].cycles + uint64_t{3} * 5);  // Three steps of K.
}

TEST(RtlMmaDevice, AUnitThatHangsEndsInAMessage) {
  test::EditedRtl mute("mma");
  mute.replace("systole_mma_results.sv", "ripe_q != '0", "1'b0");
  EXPECT_THAT(
      [&] {
        observe_products(kLeastUnit, {.fidelity = Fidelity::rtl, .rtl_folder = mute.folder()});
      },
      ThrowsMessage<ArrayError>(HasSubstr("has given no result and taken no beat")));
}

TEST(RtlMmaDevice, WhatItLacksIsRefusedByNameBeforeAnyBuild) {
  const auto run = [](const std::string& settings, RunOptions options,
                      const std::string& folder = {}) {
    options.unit = Unit::mma;
    options.simulation = {.fidelity = Fidelity::rtl,
                          .rtl_folder = folder,
                          .on_build = [](const std::string&, double) { ADD_FAILURE(); }};
    return [=] { test::run_gemm(device_with(settings), {{8, 8, 8}}, options); };
  };
  for (const int rate : {8, 100, 16 * 9, 32768})
    EXPECT_THAT(run(fmt::format("mma.macs_per_cycle={}", rate), {}), refuses("mma.macs_per_cycle"));
  EXPECT_THAT(run("mma.block_length=12", {}), refuses("mma.block_length"));
  EXPECT_THAT(run("mma.block_length=32", {.dtype = DType::fp16}), refuses("fp16", "up to 16"));
  EXPECT_THAT(run("mma.block_length=16", {.dtype = DType::tf32}), refuses("tf32", "up to 8"));
  EXPECT_THAT(run("mma.profile=ieee", {.dtype = DType::fp32}), refuses("no fp32"));
  EXPECT_THAT(run("", {.dtype = DType::fp16, .is_sparse = true}), refuses("--sparse"));
  const test::EditedRtl array;
  EXPECT_THAT(run("", {}, array.folder()), refuses("no module systole_mma"));
}

}  // namespace
}  // namespace systole
