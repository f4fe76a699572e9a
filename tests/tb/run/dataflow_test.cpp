#include <gmock/gmock.h>

#include "sc_models/spec/core_timing.h"
#include "tb/cosim/random.h"
#include "tests/support/devices.h"
#include "tests/support/errors.h"
#include "tests/support/networks.h"

namespace systole {
namespace {

using test::device_with;
using test::run_gemm;

/// What SCALE-Sim v3 reports, free of stalls: the index of the last cycle, and the mapping in %.
TEST(Dataflow, CountsTheCyclesOfScalesim) {
  struct Measured {
    const char* dataflow;
    uint64_t rows, cols;
    GemmShape shape;
    uint64_t total_cycles;
    double mapping;
  };
  for (const Measured& row :
       std::initializer_list<Measured>{{"ws", 8, 8, {8, 8, 8}, 29, 100.000},
                                       {"ws", 4, 4, {17, 9, 1}, 80, 18.750},
                                       {"ws", 8, 4, {1, 17, 9}, 189, 47.812},
                                       {"ws", 1, 1, {2, 5, 21}, 314, 100.000},
                                       {"ws", 8, 8, {1, 25, 10}, 183, 48.828},
                                       {"ws", 8, 4, {7, 5, 3}, 49, 23.438},
                                       {"ws", 16, 4, {9, 7, 8}, 85, 43.750},
                                       {"ws", 8, 32, {15, 15, 7}, 60, 41.016},
                                       {"is", 4, 4, {5, 5, 5}, 59, 39.062},
                                       {"is", 4, 8, {17, 1, 9}, 134, 53.125},
                                       {"is", 64, 64, {65, 63, 20}, 505, 15.869},
                                       {"is", 3, 3, {6, 9, 30}, 319, 100.000},
                                       {"is", 32, 32, {53, 28, 17}, 243, 43.994},
                                       {"is", 7, 2, {3, 4, 5}, 35, 53.571},
                                       {"is", 8, 1, {21, 3, 34}, 1889, 85.000}}) {
    const DeviceConfig device = device_with(test::array_of(row.rows, row.cols) +
                                            "array.overlap=false array.dataflow=" + row.dataflow);
    const Counters counters = run_gemm(device, {row.shape}, {}).layers[0].counters;
    EXPECT_EQ(counters.compute_cycles, row.total_cycles + 1) << row.dataflow << describe(row.shape);
    EXPECT_NEAR(100 * real(counters.mapped_pes) / real(counters.offered_pes), row.mapping, 1e-3);
  }
}

TEST(Dataflow, OverlapHidesTheHeldOperandBehindTheStream) {
  const auto counters = [](const std::string& dataflow, const GemmShape& shape) {
    const DeviceConfig device = device_with(test::array_of(8, 4) + "array.dataflow=" + dataflow);
    return run_gemm(device, {.shape = shape, .tiling = {shape.m, shape.n, shape.k}}, {})
        .layers[0]
        .counters;
  };
  constexpr uint64_t kFillAndDrain = 2 * 8 + 4 - 2;
  EXPECT_EQ(counters("ws", {21, 11, 17}).compute_cycles, 9 * 21 + kFillAndDrain);
  EXPECT_EQ(counters("is", {11, 21, 17}).compute_cycles, 9 * 21 + kFillAndDrain);
  EXPECT_EQ(counters("ws", {3, 11, 17}).compute_cycles, 8 * 8 + 3 + kFillAndDrain);
  // One tile wide: each of the later two waits for its sums, and the last drains.
  const Counters narrow = counters("ws", {3, 4, 17});
  EXPECT_EQ(narrow.compute_cycles, 2 * 8 + 3 + kFillAndDrain);
  EXPECT_EQ(narrow.stall_drain, 3 * (2 + kWriteBackCycles));
}

TEST(Dataflow, WithOverlapAllTakeAboutTheSameTimeAndTraffic) {
  const auto counters = [](const std::string& dataflow) {
    return run_gemm(device_with("array.dataflow=" + dataflow), {{2048, 2048, 2048}},
                    {{.timing_only = true}})
        .layers[0]
        .counters;
  };
  const Counters os = counters("os");
  for (const Counters& held : {counters("ws"), counters("is")}) {
    EXPECT_LT(held.cycles, os.cycles * 102 / 100);
    EXPECT_LT(held.dram_read_bytes, os.dram_read_bytes * 5 / 4);
  }
}

TEST(Dataflow, ChangesNoBit) {
  Random random(1);
  for (int round = 0; round < 20; ++round) {
    const GemmRequest request{
        .shape = {random.between(1, 90), random.between(1, 90), random.between(1, 300)}};
    const std::string settings = test::array_of(random.between(1, 9), random.between(1, 9)) +
                                 random.among({"sram.kib=2", "mapper.swap=true"});
    const auto output = [&](const char* dataflow) {
      return test::output_bytes(run_gemm(device_with(settings + " array.dataflow=" + dataflow),
                                         request, {.dtype = DType::bf16}));
    };
    EXPECT_EQ(output("ws"), output("os"));
    EXPECT_EQ(output("is"), output("os"));
  }
}

TEST(Dataflow, ALongStreamIsCutForBuffersAndCores) {
  const auto cycles = [](const std::string& settings) {
    return run_gemm(device_with("array.dataflow=ws " + settings), {{3136, 32, 576}},
                    {{.timing_only = true}})
        .layers[0]
        .counters.cycles;
  };
  EXPECT_LE(cycles("sram.kib=512"), cycles("sram.kib=256") * 103 / 100);
  EXPECT_LT(cycles("memory.kind=ideal cores=4"), cycles("memory.kind=ideal") / 2);
}

TEST(Dataflow, OnlyOutputStationaryHasPins) {
  for (const SimulationOptions& simulation :
       {SimulationOptions{Fidelity::cycle}, {Fidelity::rtl}, {.rtl_layers = {0}}}) {
    EXPECT_THAT(
        [&] {
          run_gemm(device_with("array.dataflow=is"), {{4, 4, 4}}, {simulation});
        },
        test::refuses("the is dataflow", "output-stationary"));
  }
}

}  // namespace
}  // namespace systole
