// What cores share, and how a layer is spread over them.

#include <gmock/gmock.h>

#include "sw/workload/device_file.h"
#include "tb/metrics/figures.h"
#include "tb/report/records.h"
#include "tb/report/tables.h"
#include "tb/run/extrapolation.h"
#include "tb/run/trace_replay.h"
#include "tests/support/devices.h"
#include "tests/support/networks.h"
#include "tests/support/protocol/watch.h"
#include "tests/support/tensors.h"

namespace systole {
namespace {

using test::run_gemm;
using testing::HasSubstr;

Figures timed(const GemmShape& shape, const std::string& settings, const Tiling& tiling = {}) {
  return total_figures(run_gemm(test::device_with(settings), {.shape = shape, .tiling = tiling},
                                {{.timing_only = true}}));
}

double gain(const GemmShape& shape, const std::string& settings, const std::string& more) {
  return timed(shape, settings).seconds / timed(shape, settings + " " + more).seconds;
}

TEST(Cores, SpeedUpComputeButShareTheMemory) {
  EXPECT_NEAR(gain({1024, 1024, 1024}, "memory.channels=8", "cores=4"), 3.9, 0.1);
  EXPECT_NEAR(gain({1024, 1024, 1024}, "memory.kind=ideal", "cores=7"), 6.5, 0.5);
  EXPECT_NEAR(gain({1, 4096, 2048}, "memory.kind=simple memory.gbps=8", "cores=4"), 1, 0.02);
}

TEST(Cores, OrChannelsThatAreAddedNeverCostMuch) {
  const auto check = [](const GemmShape& shape, const std::string& settings,
                        const std::vector<int>& counts) {
    double best = 1;
    for (const int count : counts) {
      const double seconds = timed(shape, settings + std::to_string(count)).seconds;
      EXPECT_LT(seconds, 1.12 * best) << settings << count;
      best = std::min(best, seconds);
    }
  };
  for (const uint64_t size : {512, 1024}) {
    check({size, size, size}, "memory.kind=simple cores=", {1, 2, 4, 7, 16, 32});
    check({size, size, size}, "cores=", {1, 2, 4, 7, 16, 32});
  }
  check({1, 4096, 4096}, "cores=8 memory.channels=", {1, 2, 3, 4, 8});
}

TEST(Cores, TakeWholeTilesInWholeWaves) {
  const auto waves = [](uint64_t rows) {
    const Figures figures =
        timed({rows, 32, 40000}, "cores=4 memory.kind=ideal dma.bytes_per_cycle=256", {.split = 1});
    return ratio(figures.counters.cycles, 40000);
  };
  for (const uint64_t rows : {1, 32, 33, 128}) EXPECT_NEAR(waves(rows), 1, 0.05) << rows;
  for (const uint64_t rows : {129, 256}) EXPECT_NEAR(waves(rows), 2, 0.1) << rows;
  EXPECT_NEAR(waves(257), 3, 0.15);
}

TEST(Cores, ThatHaveNoWorkWaitAtTheBarrier) {
  const Figures figures =
      timed({32, 32, 40000}, "cores=4 memory.kind=simple memory.gbps=500 dma.bytes_per_cycle=256",
            {.split = 1});
  EXPECT_EQ(figures.counters.compute_cycles, 10016) << "a quarter of 40000 + 62, rounded up";
  EXPECT_NEAR(ratio(figures.counters.stall_barrier, figures.counters.cycles), 0.75, 0.01);
  EXPECT_EQ(figures.bound, "compute");
}

TEST(Cores, AreHeldToTheWidthOfWhatTheyShare) {
  for (const char* narrow :
       {"interconnect.bytes_per_cycle=16", "l2.kib=64 l2.bytes_per_cycle=16"}) {
    const Figures figures =
        timed({1, 2048, 2048}, std::string("cores=4 memory.kind=ideal ") + narrow);
    EXPECT_NEAR(ratio(figures.counters.load_bytes, 16 * figures.counters.cycles), 0.99, 0.01)
        << narrow;
    EXPECT_EQ(figures.bound, "memory");
  }
}

TEST(Cores, ShareTheirOperandsThroughTheL2) {
  const GemmShape shape{2048, 2048, 2048};
  const std::string chip = "cores=16 sram.kib=64 memory.kind=simple memory.gbps=128 ";
  const Figures without = timed(shape, chip);
  const Figures small = timed(shape, chip + "l2.kib=512");
  const Figures large = timed(shape, chip + "l2.kib=32768");
  EXPECT_EQ(without.counters.dram_read_bytes, without.counters.load_bytes);
  EXPECT_EQ(without.bound, "memory");
  EXPECT_LT(small.counters.dram_read_bytes, without.counters.dram_read_bytes / 2);
  EXPECT_EQ(large.counters.dram_read_bytes, 2 * 2048 * 2048);
  EXPECT_EQ(large.bound, "compute");
  EXPECT_GT(large.utilisation, 1.5 * without.utilisation);
}

TEST(Cores, ReadWhatOthersWroteInTheLayerBeforeAndWhatTheHostWroteSince) {
  Platform platform(test::device_with(test::array_of(4, 4) + "cores=5 l2.kib=64"));
  Driver& driver = platform.driver();
  const Buffer ones = test::upload(driver, std::vector<int8_t>(64 * 64, 1));
  const Buffer x = driver.allocate(64 * 64);
  const Buffer y = driver.allocate(64 * 64);
  const OutputStage mean{.dtype = DType::int8, .scale = 1.0F / 64};
  for (const uint8_t value : {uint8_t{3}, uint8_t{100}}) {
    const std::vector<uint8_t> input(64 * 64, value);
    driver.copy_to_device(x, input);
    driver.enqueue(Gemm{.shape = {64, 64, 64}, .a = x, .b = ones, .d = y, .output_stage = mean});
    driver.enqueue(Gemm{.shape = {64, 64, 64}, .a = ones, .b = y, .d = x, .output_stage = mean});
    driver.enqueue(Gemm{.shape = {64, 64, 64}, .a = x, .b = ones, .d = y, .output_stage = mean});
    const std::vector<Counters> layers = driver.wait();
    EXPECT_EQ(test::download(driver, y), input);
    EXPECT_EQ(layers.at(0).dram_read_bytes, 2 * 64 * 64);
    EXPECT_EQ(layers.at(2).dram_read_bytes, 0);
  }
}

TEST(Cores, GiveTheSameCountersOnTheRtl) {
  const DeviceConfig device = test::device_with(test::array_of(4, 4) + "cores=3 l2.kib=16");
  const auto run = [&](Fidelity fidelity) {
    return run_gemm(device, {{19, 22, 9}}, {.simulation = {fidelity}, .verify = true});
  };
  const RunResult rtl = run(Fidelity::rtl);
  EXPECT_EQ(rtl.verdicts.at(0).mismatches, 0);
  EXPECT_EQ(rtl.layers[0].counters, run(Fidelity::tile).layers[0].counters);
}

TEST(EveryLink, HasACheckerAndCarriesTraffic) {
  const test::ProtocolWatch watch;
  test::run_workload(test::device_with("cores=2 l2.kib=16 mapper.tune=false"),
                     test::chain({GemmShape{128, 128, 64}, GemmShape{128, 64, 128}}),
                     {{.probe = watch.probe()}});
  EXPECT_THAT(watch.violations(), testing::IsEmpty());
  // Four for each core, two behind the interconnect, and three from the host.
  EXPECT_THAT(watch.links(), testing::SizeIs(4 * 2 + 2 + 3));
  for (const test::LinkTraffic& link : watch.links()) EXPECT_GT(link.transactions, 0) << link.name;
}

TEST(EveryLink, OfATraceKeepsToTheProtocolToo) {
  const test::ProtocolWatch watch;
  uint64_t sent = 0;
  const auto next = [&]() -> std::optional<TraceRequest> {
    if (++sent > 500) return std::nullopt;
    return TraceRequest{sent * 4160, sent % 3 == 0, 0};
  };
  replay(default_device(), next, 64, watch.probe());
  EXPECT_THAT(watch.violations(), testing::IsEmpty());
  EXPECT_EQ(watch.links().at(0).transactions, 500);
}

struct Sampled {
  GemmShape shape;
  const char* settings;
};

class Extrapolation : public testing::TestWithParam<Sampled> {};

TEST_P(Extrapolation, FromTheLeastSampleIsWithinThreePercent) {
  const DeviceConfig device = test::device_with(std::string("sram.kib=128 ") + GetParam().settings);
  const auto run = [&](std::optional<uint64_t> sample_bytes) {
    return run_gemm(device, {GetParam().shape},
                    {.simulation = {.timing_only = true}, .sample_bytes = sample_bytes});
  };
  const RunResult sampled = run(1);
  const RunResult whole = run(std::nullopt);
  EXPECT_GT(extrapolated_share(sampled), 0.5);
  EXPECT_THAT(run_table(sampled), HasSubstr("gemm (extrapolated)"));
  EXPECT_EQ(total_record(sampled)["extrapolated"], true);
  EXPECT_THAT(run_table(whole), testing::Not(HasSubstr("extrapolated")));

  const Counters& got = sampled.layers[0].counters;
  const Counters& exact = whole.layers[0].counters;
  EXPECT_NEAR(ratio(got.cycles, exact.cycles), 1, 0.03);
  EXPECT_EQ(got.macs, exact.macs);
  EXPECT_EQ(got.dram_write_bytes, exact.dram_write_bytes);
  EXPECT_EQ(got.compute_cycles + test::stall_cycles(got), got.cycles);
}

INSTANTIATE_TEST_SUITE_P(
    Chips, Extrapolation,
    testing::Values(
        Sampled{{1024, 2048, 4096}, "cores=8 memory.kind=simple memory.gbps=500"},
        Sampled{{1901, 2203, 999}, "cores=7 memory.kind=simple memory.gbps=400 l2.kib=1024"},
        Sampled{{4500, 1500, 2000}, "cores=4 memory.kind=hbm3 memory.channels=8 l2.kib=2048"},
        Sampled{{40, 30000, 4000}, "cores=6 memory.kind=ideal"},
        Sampled{
            {8192, 2048, 1024},
            "cores=16 memory.kind=simple memory.gbps=1000 l2.kib=8192 dma.bytes_per_cycle=128"}));

TEST(Extrapolated, IsNoRunThatWaitsForMemoryOrIsSmallOrHasValuesOrOneCore) {
  const auto share = [](const std::string& settings, const RunOptions& options) {
    const DeviceConfig device =
        test::device_with("sram.kib=64 memory.kind=simple memory.latency_ns=20 " + settings);
    return extrapolated_share(run_gemm(device, {{1024, 1024, 1024}}, options));
  };
  const RunOptions eager{.simulation = {.timing_only = true}, .sample_bytes = 1};
  EXPECT_GT(share("cores=2 memory.gbps=500", eager), 0);
  std::string notice;
  RunOptions told = eager;
  told.on_notice = [&](const std::string& text) { notice = text; };
  EXPECT_EQ(share("cores=2 memory.gbps=20", told), 0);
  EXPECT_THAT(notice, HasSubstr("every wave"));
  EXPECT_EQ(share("cores=2 memory.gbps=500", {{.timing_only = true}}), 0);
  EXPECT_EQ(share("cores=2 memory.gbps=500", {.sample_bytes = 1}), 0);
  EXPECT_EQ(share("cores=1 memory.gbps=500", eager), 0);
}

TEST(Extrapolated, StallsAddUpWhenOneOfThemShrinks) {
  const Counters shorter{.cycles = 130,
                         .macs = 10,
                         .compute_cycles = 100,
                         .stall_launch = 5,
                         .stall_load = 15,
                         .stall_barrier = 10};
  const Counters longer{.cycles = 240,
                        .macs = 20,
                        .compute_cycles = 200,
                        .stall_launch = 5,
                        .stall_load = 31,
                        .stall_barrier = 4};
  EXPECT_EQ(extrapolate(shorter, longer, 50), (Counters{.cycles = 570,
                                                        .macs = 50,
                                                        .compute_cycles = 500,
                                                        .stall_launch = 5,
                                                        .stall_load = 61,
                                                        .stall_barrier = 4}));
}

TEST(Presets, HaveThePeaksOfTheirChips) {
  struct Row {
    const char* name;
    Arithmetic arithmetic;
    double tops, gbps;
  };
  const std::vector<Row> rows{{"a100", {Unit::mma, DType::fp16}, 311.87, 2039},
                              {"edge", {}, 8.192, 34.1},
                              {"gddr5", {}, 6.144, 336},
                              {"h100", {Unit::mma, DType::fp16}, 989.4, 3350},
                              {"npu", {}, 2.048, 32},
                              {"p100", {}, 10.609, 732.16},
                              {"phone", {}, 39.19, 68.3},
                              {"tpu-v1", {}, 91.75, 34},
                              {"tpu-v4", {Unit::array, DType::bf16}, 275.25, 1200}};
  ASSERT_EQ(rows.size(), device_presets().size());
  for (const auto& [name, arithmetic, tops, gbps] : rows) {
    SCOPED_TRACE(name);
    const DeviceConfig device = load_device(name);
    EXPECT_THAT(idle_settings(device), testing::IsEmpty());
    EXPECT_NEAR(peaks_of(device, arithmetic).tops, tops, 1e-4 * tops);
    EXPECT_EQ(peaks_of(device, arithmetic).gbps, gbps);
    const RunOptions options{.dtype = arithmetic.dtype, .verify = true, .unit = arithmetic.unit};
    EXPECT_EQ(run_gemm(device, {{300, 270, 90}}, options).verdicts.at(0).mismatches, 0);
  }
}

TEST(Efficiency, SlowsTheUnitAndLeavesItsPeak) {
  const auto run = [](const GemmShape& shape, const std::string& settings) {
    return total_figures(run_gemm(test::device_with(settings), {shape},
                                  {.simulation = {.timing_only = true}, .unit = Unit::mma}));
  };
  EXPECT_NEAR(run({1024, 1024, 2048}, "memory.kind=ideal mma.efficiency=0.8").utilisation, 0.795,
              0.005);
  EXPECT_NEAR(*run({1, 2048, 2048}, "memory.kind=simple memory.efficiency=0.5").bus_utilisation,
              0.495, 0.005);
}

}  // namespace
}  // namespace systole
