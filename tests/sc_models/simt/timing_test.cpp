#include <fmt/core.h>

#include "tb/run/kernel_run.h"
#include "tests/sc_models/simt/launches.h"

namespace systole::test {
namespace {

/// Cycles for each further `code`, which leaves out the start and the end.
double cycles_each(const std::string& code, const Scene& scene = {},
                   const std::string& before = "") {
  const auto cycles = [&](size_t count) {
    return launch(before + repeated(code, count), scene).counters.cycles;
  };
  return static_cast<double>(cycles(300) - cycles(100)) / 200;
}

TEST(Scoreboard, OneWarpWaitsForEachResult) {
  EXPECT_EQ(cycles_each("add.f32 %r1, %r1, %r1;"), 10);
  EXPECT_EQ(cycles_each("add.f32 %r1, %r1, %r1;", {.settings = "simt.result_cycles=4"}), 4);
  EXPECT_EQ(cycles_each("add.f32 %r1, %r1, %r1; add.f32 %r2, %r2, %r2;"), 10);
  EXPECT_EQ(cycles_each("ex2.approx.f32 %r1, %r1;"), 1 + 20) << "16 lanes take 2 cycles";
  EXPECT_EQ(cycles_each("ld.shared.u32 %r1, [%r1];", {}, ".shared .b32 s;"), 24);
  EXPECT_EQ(cycles_each("{ bra next; next: }"), 5);
}

TEST(Scoreboard, NothingWaitsForAResultThatIsNeverRead) {
  EXPECT_EQ(cycles_each("setp.eq.u32 %p1, %r1, 0;"), 1);
  EXPECT_EQ(cycles_each("shfl.sync.idx.b32 %r2, %r1, 0, 31, -1;"), 1);
  EXPECT_EQ(cycles_each("atom.global.add.u32 %r2, [%mine], 1;"),
            cycles_each("red.global.add.u32 [%mine], 1;"));
}

TEST(Scheduler, ManyWarpsFillTheLanesAndPipes) {
  const auto per_warp = [&](const std::string& code, const std::string& settings = "") {
    const Scene scene{1024, 1, "simt.scheduler=round_robin " + settings};
    return cycles_each(code, scene, ".shared .b32 s[1024]; shl.b32 %r9, %laneid, 4;") / 32;
  };
  const std::string fma = "fma.rn.f32 %r1, %r1, %r1, %r1; fma.rn.f32 %r2, %r2, %r2, %r2;";
  EXPECT_NEAR(per_warp(fma), 1, 0.01);
  EXPECT_NEAR(per_warp(fma, "vector.lanes=24"), 64.0 / 24, 0.01);
  EXPECT_NEAR(per_warp("add.f64 %rd1, %rd1, %rd1;", "simt.fp64_divisor=8"), 4, 0.01);
  EXPECT_NEAR(per_warp("sin.approx.f32 %r1, %r1;"), 2, 0.01);
  EXPECT_NEAR(per_warp("ld.shared.u32 %r1, [%r9];"), 4, 0.01) << "a pass a cycle";
  EXPECT_NEAR(per_warp("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {%r1, %r2, %r3, %r4},"
                       "{%r5, %r5, %r5, %r5}, {%r5, %r5}, {%r1, %r2, %r3, %r4};",
                       "mma.macs_per_cycle=512"),
              4, 0.01);
}

TEST(Scheduler, TheOldestWarpsRunAheadOfTheRest) {
  const auto lead_of_the_first = [](const std::string& order) {
    const Launched run =
        launch(repeated("add.u32 %r1, %r1, 1;", 100) + "st.global.u32 [%mine], %clock;",
               {1024, 1, "vector.lanes=32 simt.scheduler=" + order});
    return run.words.back() - run.words.front();
  };
  EXPECT_EQ(lead_of_the_first("round_robin"), 31);
  EXPECT_GT(lead_of_the_first("oldest"), 2000);
}

/// A load of 400 cycles, 24 of them on the core, whose result is needed at once, in every 4
/// instructions.
TEST(Scheduler, AboutAHundredWarpsHideALoad) {
  const std::string body = repeated(
      "ld.global.u32 %r1, [%rd1+0]; add.u32 %r2, %r2, 1; add.u32 %r3, %r3, 1;"
      "add.u32 %r4, %r1, 1;",
      100);
  const auto busy_share = [&](uint32_t warps) {
    const Launched run = launch("mov.u64 %rd1, %out;" + body,
                                {32, warps,
                                 "vector.lanes=32 simt.threads=8192 simt.blocks=256 "
                                 "memory.kind=simple memory.gbps=1000 memory.latency_ns=376",
                                 32, "", 1});
    EXPECT_EQ(run.occupancy.warps, 256);
    return static_cast<double>(run.grid.issue_cycles) / static_cast<double>(run.busy_cycles());
  };
  EXPECT_NEAR(busy_share(1), 0.01, 0.001);
  EXPECT_NEAR(busy_share(50), 0.5, 0.03);
  EXPECT_GT(busy_share(104), 0.9);
}

TEST(Stalls, EachCauseIsNamed) {
  const auto chief = [](const std::string& code, uint32_t threads) {
    const Launched run =
        launch(".shared .b32 s[1024]; shl.b32 %r9, %laneid, 7;" + repeated(code, 100), {threads});
    return static_cast<Wait>(std::ranges::max_element(run.grid.stalls) - run.grid.stalls.begin());
  };
  EXPECT_EQ(chief("ld.global.u32 %r1, [%mine]; add.u32 %r2, %r1, 1;", 32), Wait::global);
  EXPECT_EQ(chief("st.global.u32 [%mine], 1; membar.gl;", 32), Wait::global);
  EXPECT_EQ(chief("st.shared.u32 [%r9], 1;", 32), Wait::shared);
  EXPECT_EQ(chief("add.u32 %r1, %r1, 1;", 32), Wait::dependency);
  EXPECT_EQ(chief("sin.approx.f32 %r1, %r1;", 1024), Wait::pipe);
  EXPECT_EQ(chief("bar.sync 0;", 64), Wait::barrier);
}

TEST(Stalls, EveryCycleOfAWarpAndOfACoreIsCountedOnce) {
  const std::string body = R"(
      .shared .b32 s[1024];  and.b32 %r1, %thread, 7;  shl.b32 %r9, %r1, 7;
      loop: ld.global.u32 %r2, [%mine];  sin.approx.f32 %r2, %r2;  st.shared.u32 [%r9], %r2;
      sub.s32 %r1, %r1, 1;  setp.ge.s32 %p1, %r1, 0;  @%p1 bra loop;
      bar.sync 0;  red.global.add.u32 [%out], 1;)";
  for (const uint64_t cores : {1, 3}) {
    const Launched run = launch(
        body, {200, 37, fmt::format("cores={} simt.segments_in_flight=8 host.launch_us=1", cores)});
    uint64_t warp_cycles = 0;
    for (const InstructionCounters& counters : run.instructions) {
      warp_cycles += std::accumulate(counters.waits.begin(), counters.waits.end(), counters.issues);
    }
    EXPECT_EQ(warp_cycles, run.grid.warp_cycles);
    EXPECT_NEAR(static_cast<double>(run.busy_cycles()) / static_cast<double>(cores),
                static_cast<double>(run.counters.compute_cycles), 2);
    EXPECT_EQ(run.counters.compute_cycles + stall_cycles(run.counters), run.counters.cycles);
    EXPECT_EQ(run.counters.stall_launch, 1000);
  }
}

TEST(Blocks, AreSpreadOverTheCoresBeforeAnyGetsASecond) {
  const Launched run = launch("mad.wide.u32 %rd1, %smid, 4, %out; red.global.add.u32 [%rd1], 1;",
                              {1, 9, "cores=4", 4});
  EXPECT_THAT(run.words, testing::ElementsAre(3, 2, 2, 2));
}

TEST(Blocks, NoMoreAreResidentThanOccupancyAllows) {
  const std::string body = R"(
      setp.ne.u32 %p1, %thread, 0;  @%p1 exit;
      atom.global.add.u32 %r1, [%out], 1;  add.u32 %r1, %r1, 1;  red.global.max.u32 [%out+128], %r1;
      membar.gl;  atom.global.add.u32 %r1, [%out], -1;)";
  const Launched run = launch(body, {256, 40, "", 33, "", 40});
  EXPECT_EQ(run.occupancy.blocks, 6);
  EXPECT_EQ(run.words[32], 6);
}

TEST(ManyCoresStream, AtNearlyTheMemorysBandwidthThroughAnL2) {
  constexpr uint32_t kBlocks = 1024;
  for (const char* memory : {"memory.kind=simple memory.gbps=512", "memory.kind=hbm2"}) {
    const Launched run =
        launch("mad.wide.u32 %rd1, %ctaid.x, 1024, %mine; ld.global.u32 %r1, [%rd1];",
               {256, kBlocks, std::string("cores=16 l2.kib=256 memory.channels=16 ") + memory,
                256 * kBlocks});
    EXPECT_GT(run.counters.dram_read_bytes / run.counters.cycles, 360) << "of 512, with " << memory;
  }
}

TEST(P100, ReachesItsPeakInFp32AndTwiceThatInPairs) {
  for (const auto& [type, tflops] : {std::pair("f32", 10.6), {"f16x2", 21.2}}) {
    const std::string fma = fmt::format("fma.rn.{0} %r1, %r1, %r1, %r1;", type);
    const Scene scene{1024, 56, "cores=56 clock_mhz=1480"};
    const Launched few = launch(repeated(fma, 20), scene);
    const Launched many = launch(repeated(fma, 120), scene);
    const auto flops = static_cast<double>(many.sum(&InstructionCounters::flops) -
                                           few.sum(&InstructionCounters::flops));
    EXPECT_NEAR(flops / static_cast<double>(many.counters.cycles - few.counters.cycles) * 1480e-6,
                tflops, 0.1);
  }
}

TEST(Progress, FollowsTheBlocksThatHaveEnded) {
  std::vector<double> shares;
  run_kernel(
      default_device(),
      {.program = ptx::read_program(".entry idle() { ret; }", ""), .launch = {.grid = {5000}}},
      [&](const std::string& /*activity*/, double share) { shares.push_back(share); });
  ASSERT_GT(shares.size(), 2);
  EXPECT_TRUE(std::ranges::is_sorted(shares));
  EXPECT_LT(shares.front(), shares.back());
  EXPECT_LE(shares.back(), 1);
}

}  // namespace
}  // namespace systole::test
