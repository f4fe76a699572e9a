// The RTL core with the MMA unit in the array's place, against the fast model.

#include <gmock/gmock.h>

#include "tests/support/cores.h"
#include "tests/support/errors.h"
#include "tests/support/networks.h"
#include "tests/support/random_runs.h"
#include "tests/support/tensors.h"

namespace systole {
namespace {

using test::device_with;
using test::refuses;

/// Four lanes, whose panels have 16 columns.
std::string mma_core() { return test::small_mma_core() + "mapper.vector_convolutions=false "; }

constexpr std::array kLaneTypes{DType::int8, DType::int4, DType::fp16, DType::bf16,
                                DType::tf32, DType::e4m3, DType::e5m2};
constexpr uint32_t kLocalBytes = 16 * 1024;
constexpr uint32_t kFirstSums = 8 * 1024;

struct Outcome {
  Counters counters;
  std::vector<uint8_t> local;
};

/// Fills local memory with any bits, runs the MATMULs, and stores all that they may have written.
Outcome run_matmuls(Fidelity fidelity, const std::vector<Matmul>& matmuls, uint64_t seed) {
  constexpr uint32_t kSumsBytes = kLocalBytes - kFirstSums;
  Platform platform(device_with(mma_core() + "memory.kind=ideal"),
                    {.fidelity = fidelity, .core_engine = Unit::mma});
  Driver& driver = platform.driver();
  const Buffer data = test::upload(driver, Random(seed).bytes(kLocalBytes));
  Ring ring(platform.bus(), driver.allocate(32 * kDescriptorBytes));
  ring.push({Load{.address = data.address, .rows = 1, .cols = kLocalBytes}});
  for (const Matmul& matmul : matmuls) ring.push({matmul, {1, 0, 0}});
  ring.push(
      {Store{
           .address = data.address, .sums = kFirstSums, .rows = 1, .cols = kSumsBytes, .raw = true},
       {0, static_cast<uint32_t>(matmuls.size()), 0}});
  ring.push({Barrier{.last = true}});
  const Counters counters = ring.wait().at(0);
  return {counters, test::download(driver, data)};
}

/// Half of them have the sums of the one before, and the others often overlap those.
std::vector<Matmul> random_matmuls(Random& random) {
  std::vector<Matmul> matmuls;
  Matmul matmul{.unit = Unit::mma};
  for (int i = 0; i < 12; ++i) {
    if (i == 0 || random.one_in(2)) {
      matmul.sums = kFirstSums + random.among({0U, 1U, 70U, 3800U});
      matmul.m = random.among({1U, 16U, random.between(2, 20)});
      matmul.groups = random.among({1U, 1U, 2U, 3U});
      matmul.n = random.among({1U, 8U, random.between(2, matmul.groups == 1 ? 35 : 18)});
      matmul.dtype = kLaneTypes.at(random.between(0, kLaneTypes.size() - 1));
      matmul.float_sums = !info(matmul.dtype).is_float && random.one_in(4);
    }
    const uint32_t most_k = 4 * fragment::depth(matmul.dtype);  // So that the operands fit.
    matmul.a = random.between(0, 99);
    matmul.b = random.between(0, 99);
    matmul.group_run = random.among({1U, 3U, random.between(1, most_k / 2)});
    matmul.k = matmul.group_run * random.between(1, most_k / matmul.group_run);
    matmul.start = random.among({Start::zero, Start::addend, Start::partial_sums});
    matmuls.push_back(matmul);
  }
  return matmuls;
}

TEST(MmaCore, AnySequenceOfMatmulsGivesTheModelsBitsAndCounters) {
  for (uint64_t seed = 0; seed < 12 && !HasFailure(); ++seed) {
    Random random(seed);
    const std::vector<Matmul> matmuls = random_matmuls(random);
    const Outcome rtl = run_matmuls(Fidelity::core, matmuls, seed);
    const Outcome model = run_matmuls(Fidelity::tile, matmuls, seed);
    EXPECT_TRUE(rtl.local == model.local) << seed;
    EXPECT_EQ(rtl.counters, model.counters) << seed;
  }
}

TEST(MmaCore, RunsLayersAsTheModelDoes) {
  const ConvAxis axis{5, 3, 1, 1, 1, 1};
  const Workload network =
      test::side_by_side({{.name = "sliced", .shape = GemmShape{19, 21, 150}, .tiling = {.k = 64}},
                          {"grouped", ConvShape{1, axis, axis, 12, 8, 4}}});
  for (const DType dtype : {DType::int4, DType::fp16}) {
    const auto run = [&](Fidelity fidelity) {
      return test::run_workload(
          device_with(mma_core()), network,
          {.simulation = {fidelity}, .dtype = dtype, .verify = true, .unit = Unit::mma});
    };
    const RunResult rtl = run(Fidelity::core);
    const RunResult model = run(Fidelity::tile);
    EXPECT_EQ(mismatch_in(rtl), "");
    EXPECT_TRUE(test::output_bytes(rtl) == test::output_bytes(model));
    for (size_t layer = 0; layer < model.layers.size(); ++layer) {
      const Counters& real = rtl.layers.at(layer).counters;
      const Counters& fast = model.layers[layer].counters;
      SCOPED_TRACE(testing::PrintToString(std::pair(real, fast)));
      EXPECT_EQ(real.stall_sram, fast.stall_sram);
      const auto cycles = static_cast<double>(real.cycles);
      EXPECT_NEAR(static_cast<double>(fast.cycles), cycles, std::max(20.0, 0.03 * cycles));
    }
  }
}

TEST(MmaCore, WhatTheLanesLackIsAFieldFault) {
  const Matmul sound{.sums = kFirstSums, .m = 4, .n = 4, .k = 4, .unit = Unit::mma};
  std::array lacking{sound, sound, sound, sound};
  lacking[0].is_sparse = true;
  lacking[1].swap = true;
  lacking[2].unit = Unit::array;
  lacking[3].dtype = DType::fp32;
  for (const Matmul& matmul : lacking) {
    EXPECT_THAT(
        [&] {
          run_matmuls(Fidelity::core, {sound, matmul}, 0);
        },
        testing::Throws<DeviceFault>(testing::Field(&DeviceFault::fault, Fault::field)));
  }
}

TEST(MmaCore, WhatItCannotBuildIsRefusedByName) {
  const auto run = [](const std::string& settings, bool is_sparse = false) {
    const RunOptions options{
        .simulation = {.fidelity = Fidelity::core,
                       .on_build = [](const std::string&, double) { ADD_FAILURE(); }},
        .dtype = DType::fp16,
        .unit = Unit::mma,
        .is_sparse = is_sparse};
    return [=] { test::run_gemm(device_with(settings), {{8, 8, 8}}, options); };
  };
  EXPECT_THAT(run("mma.efficiency=0.9"), refuses("mma.efficiency"));
  EXPECT_THAT(run("mma.macs_per_cycle=48"), refuses("mma.macs_per_cycle"));
  EXPECT_THAT(run("mma.macs_per_cycle=4096"), refuses("mma.macs_per_cycle"));
  EXPECT_THAT(run("sram.banks=8"), refuses("sram.banks", "16"));
  EXPECT_THAT(run("mapper.swap=true"), refuses("mapper.swap"));
  EXPECT_THAT(run("", true), refuses("--sparse"));
}

}  // namespace
}  // namespace systole
