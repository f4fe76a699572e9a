// The pipelined PE in whole runs: the manual's rules, and plans that keep its stages filled.

#include <gmock/gmock.h>

#include "sc_models/spec/core_timing.h"
#include "tb/metrics/advice.h"
#include "tests/support/devices.h"
#include "tests/support/networks.h"

namespace systole {
namespace {

using test::device_with;
using testing::HasSubstr;

constexpr uint64_t kRows = 5;
constexpr uint64_t kCols = 3;

/// Of one MATMUL with so many tiles side by side.
Counters one_matmul(uint64_t tiles, uint64_t depth, uint64_t stages,
                    const std::string& settings = "", DType dtype = DType::fp16) {
  const GemmShape shape{kRows, tiles * kCols, depth};
  return test::total_of(test::run_gemm(
      device_with(test::array_of(kRows, kCols) + "memory.kind=ideal array.float_stages=" +
                  std::to_string(stages) + " " + settings),
      {.shape = shape, .tiling = {.m = shape.m, .n = shape.n, .k = shape.k}},
      {test::timing_only(), dtype}));
}

uint64_t in_flight(uint64_t depth, uint64_t stages) { return stages * depth + kRows + kCols - 2; }

TEST(Stages, ALoneTileTakesABeatInEachTurn) {
  for (uint64_t stages = 1; stages <= kMostFloatStages; ++stages) {
    const Counters lone = one_matmul(1, 100, stages);
    EXPECT_EQ(lone.compute_cycles, in_flight(100, stages));
    EXPECT_EQ(lone.stall_drain, 2 + kWriteBackCycles);
    // The cycles between its beats, less those in which no other could have begun.
    EXPECT_EQ(lone.bubble_cycles, 99 * (stages - 1) - (kRows - ceil_div(kRows, stages)));
  }
}

TEST(Stages, AsManyTilesTakeLittleLongerThanOne) {
  EXPECT_EQ(one_matmul(4, 100, 4).compute_cycles, 3 * kRows + in_flight(100, 4));
  EXPECT_EQ(one_matmul(12, 100, 4).compute_cycles, 800 + 3 * kRows + in_flight(100, 4));
  // The slot that is R cycles on is the tile's own, so the next takes the one after.
  EXPECT_EQ(one_matmul(5, 100, 5).compute_cycles, 4 * (kRows + 1) + in_flight(100, 5));
}

TEST(Stages, WithoutOverlapTilesJoinUntilOneHasEnded) {
  EXPECT_EQ(one_matmul(8, 100, 4, "array.overlap=false").compute_cycles,
            2 * (3 * kRows + in_flight(100, 4)));
  EXPECT_EQ(one_matmul(8, 3, 4, "array.overlap=false").compute_cycles,
            4 * (kRows + in_flight(3, 4)));
}

TEST(Stages, IntegersTakeOneCycleOnAnyArray) {
  for (const DType dtype : {DType::int8, DType::int16}) {
    for (const char* settings : {"", "array.overlap=false", "array.dataflow=ws"})
      EXPECT_EQ(one_matmul(3, 37, 7, settings, dtype), one_matmul(3, 37, 1, settings, dtype));
  }
}

TEST(Stages, NarrowPortsSetTheRateAsWithOne) {
  const Counters one = one_matmul(200, 40, 1, "sram.engine_bytes_per_cycle=8");
  const Counters four = one_matmul(200, 40, 4, "sram.engine_bytes_per_cycle=8");
  EXPECT_EQ(four.stall_sram, one.stall_sram);
  EXPECT_GE(four.cycles, one.cycles);
  EXPECT_LE(four.cycles, one.cycles * 105 / 100);
}

TEST(Stages, AHeldOperandCostsLatencyAndNoRate) {
  for (const uint64_t tiles : {1, 9}) {
    EXPECT_EQ(one_matmul(tiles, kRows, 4, "array.dataflow=ws").cycles,
              one_matmul(tiles, kRows, 1, "array.dataflow=ws").cycles + 3 * kRows);
  }
  // A tile that goes on from the one before waits for the whole column.
  const Counters chain = one_matmul(1, 3 * kRows, 4, "array.dataflow=ws");
  EXPECT_EQ(chain.stall_drain, 2 * (4 * kRows - kRows) + 3 * (2 + kWriteBackCycles));
}

TEST(Stages, ChangeNoBitAndNoFidelityChangesACounter) {
  const ConvAxis axis{.input = 6, .filter = 3, .pad_before = 1};
  const Workload network = test::side_by_side({{"conv", ConvShape{1, axis, axis, 6, 6, 6}, true},
                                               {"deep", GemmShape{7, 11, 150}},
                                               {"shallow", GemmShape{10, 9, 2}}});
  const auto run_with = [&](uint32_t stages, Fidelity fidelity) {
    return test::run_workload(
        device_with(test::array_of(kRows, kCols) + "sram.kib=2 mapper.vector_convolutions=false " +
                    "array.float_stages=" + std::to_string(stages)),
        network, {{fidelity}, DType::bf16});
  };
  const std::vector<uint8_t> bits = test::output_bytes(run_with(1, Fidelity::tile));
  for (uint32_t stages = 1; stages <= kMostFloatStages; ++stages) {
    const RunResult clocked = run_with(stages, Fidelity::cycle);
    EXPECT_EQ(test::output_bytes(clocked), bits) << stages;
    EXPECT_EQ(test::total_of(clocked), test::total_of(run_with(stages, Fidelity::tile))) << stages;
  }
}

RunResult timed(const GemmShape& shape, const std::string& settings, Advice advice = Advice::none) {
  return test::run_gemm(
      device_with(settings), {shape},
      {.simulation = test::timing_only(), .dtype = DType::fp16, .advice = advice});
}

TEST(Stages, ALargeProductKeepsThemFilled) {
  for (const char* stages : {"0", "3", "8"}) {
    const RunResult result = timed({1024, 1024, 1024}, std::string("array.float_stages=") + stages);
    EXPECT_GE(total_figures(result).utilisation, 0.97) << stages;
  }
}

TEST(Stages, TheMapperMakesUpForThem) {
  const std::initializer_list<std::pair<GemmShape, std::string>> cases{
      {{32, 160, 4096}, ""},  // Five tiles, which slices of K let share four slots.
      {{1, 3072, 768}, ""},
      {{256, 256, 1024}, "sram.kib=96"},
      {{256, 512, 512}, "cores=4"},
      {{32, 1024, 1024}, "array.dataflow=ws"}};
  for (const auto& [shape, settings] : cases) {
    EXPECT_LE(test::total_of(timed(shape, settings + " array.float_stages=4")).cycles,
              test::total_of(timed(shape, settings + " array.float_stages=1")).cycles * 106 / 100)
        << describe(Shape(shape)) << ' ' << settings;
  }
}

TEST(Stages, AdviceNamesBubblesAndNeverMissesTheClock) {
  const RunResult too_many = timed({32, 32, 1000}, "array.float_stages=8", Advice::brief);
  EXPECT_THAT(advice(too_many), HasSubstr("bubbles from too few tiles"));
  EXPECT_THAT(advice(too_many), HasSubstr("With array.float_stages="));
  for (const Trial& trial : timed({32, 32, 1000}, "", Advice::all).trials)
    EXPECT_THAT(trial.assignment, testing::Not(HasSubstr("float_stages")));
  EXPECT_THAT(advice(timed({256, 256, 256}, "")), testing::Not(HasSubstr("bubbles")));
}

}  // namespace
}  // namespace systole
