#include <fmt/core.h>

#include "tb/cosim/random.h"
#include "tests/sc_models/simt/launches.h"

namespace systole::test {
namespace {

using testing::Each;

/// The textbook counts a conditional branch as one instruction, so comparisons are on other lines.
TEST(Divergence, TheTextbookExampleIssues17TimesFor75Lanes) {
  const Launched run = launch(
      "shl.b32 %r2, %thread, 2; shr.u32 %r2, 0x01203102, %r2; and.b32 %r2, %r2, 15;"
      "and.b32 %r3, %thread, 1; setp.eq.u32 %p1, %r3, 1; setp.eq.u32 %p2, %r2, 0;\n"
      "mov.u32 %r1, 0;"
      "@%p1 bra odd; add.u32 %r1, %r1, 1; bra test;"
      "odd: add.u32 %r1, %r1, 10; add.u32 %r1, %r1, 10;"
      "test: @%p2 bra done; add.u32 %r1, %r1, 100;\n"
      "sub.u32 %r2, %r2, 1; setp.eq.u32 %p2, %r2, 0;\n"
      "bra test; done: st.global.u32 [%mine], %r1;",
      {8, 1, "simt.warp_size=8"});
  EXPECT_EQ(run.sum(&Count::issues, 3, 3) + run.sum(&Count::issues, 5, 5), 17);
  EXPECT_EQ(run.sum(&Count::active_lanes, 3, 3) + run.sum(&Count::active_lanes, 5, 5), 75);
  EXPECT_THAT(run.words, testing::ElementsAre(201, 20, 101, 320, 1, 220, 101, 20));
}

TEST(Divergence, EightyThreadsFillThreeWarpsToFiveSixths) {
  const Launched run = launch("st.global.u32 [%mine], 1;", {80});
  EXPECT_EQ(run.sum(&Count::issues), 3 * 5);
  EXPECT_EQ(run.sum(&Count::active_lanes), 80 * 5);
}

/// Random jumps, backwards too and into each other's loops, against a thread-by-thread walk.
TEST(Divergence, AnyGraphGivesEachThreadItsOwnPathAtAnyWidth) {
  for (uint64_t seed = 0; seed < 60; ++seed) {
    constexpr uint32_t kNodes = 12;
    Random random(seed);
    const std::vector<uint8_t> targets = random.bytes(kNodes);
    std::string body = "mov.u32 %r1, %thread; mov.u32 %r2, 0;";
    for (uint32_t node = 0; node < kNodes; ++node) {
      body += fmt::format(
          "n{0}: mad.lo.u32 %r1, %r1, 1664525, {0}; add.u32 %r2, %r2, 1; setp.lt.u32 %p1, %r2, 40;"
          "setp.lt.and.s32 %p1, %r1, 0, %p1; @%p1 bra n{1};",
          node, targets[node] % (kNodes + 1));
    }
    body += fmt::format("n{}: bar.sync 0; st.global.u32 [%mine], %r1;", kNodes);
    const Launched run = launch(body, {70, 1, fmt::format("simt.warp_size={}", 1 << seed % 7)});
    EXPECT_EQ(run.words, for_threads(70,
                                     [&](uint32_t value) {
                                       for (uint32_t node = 0, steps = 0; node < kNodes;) {
                                         value = value * 1664525 + node;
                                         node = ++steps < 40 && value >> 31 != 0
                                                    ? targets[node] % (kNodes + 1)
                                                    : node + 1;
                                       }
                                       return value;
                                     }))
        << "seed " << seed;
    const size_t barrier = run.instructions.size() - 3;
    EXPECT_EQ(run.instructions[barrier].issues, (69 >> seed % 7) + 1) << "each warp has met again";
  }
}

TEST(Divergence, LanesMeetInALoopWhoseOnlyWayOutIsAGuardedExit) {
  const Launched run = launch(
      "loop: add.u32 %r1, %r1, 1; shr.u32 %r2, %thread, %r1; and.b32 %r2, %r2, 1;"
      "setp.eq.u32 %p1, %r2, 0; @%p1 bra skip; add.u32 %r3, %r3, 1;\n"
      "skip: setp.eq.u32 %p2, %r1, 9;\n@%p2 ret; bra loop;");
  EXPECT_EQ(run.sum(&Count::issues, 3, 3), 9);
}

TEST(Meetings, AShuffleOrAVoteMayStandInBothArmsOfABranch) {
  const Launched run = launch(R"(
      setp.lt.u32 %p1, %thread, 16;  @%p1 bra low;
      add.u32 %r2, %thread, 100;  shfl.sync.bfly.b32 %r1, %r2, 16, 31, -1;
      vote.sync.ballot.b32 %r3, %p1, -1;  bra end;
      low: shfl.sync.bfly.b32 %r4, %thread, 17, 31, -1;  vote.sync.ballot.b32 %r3, %p1, -1;  mov.u32 %r1, %r4;
      end: add.u32 %r1, %r1, %r3;  st.global.u32 [%mine], %r1;)");
  EXPECT_EQ(run.words, for_threads(32, [](uint32_t t) {
              return 0xFFFF + (t < 16 ? (t ^ 17) + 100 : t ^ 16);
            }));
}

/// Warps 0 and 2 share a barrier, as do 1 and 3, of which the last is half full.
TEST(Meetings, NamedBarriersCountWholeWarpsAtAnyWidth) {
  for (const char* width : {"simt.warp_size=8", "simt.warp_size=32", "simt.warp_size=64"}) {
    const Launched run = launch(R"(
        .shared .b32 s[128];  mad.lo.u32 %r1, %thread, 4, s;  st.shared.u32 [%r1], %thread;
        bfe.u32 %r2, %thread, 5, 1;  bar.sync %r2, 64;
        xor.b32 %r1, %r1, 256;  ld.shared.u32 %r3, [%r1];  st.global.u32 [%mine], %r3;)",
                                {112, 1, width});
    EXPECT_EQ(run.words, for_threads(112, [](uint32_t t) { return (t ^ 64) < 112 ? t ^ 64 : 0; }))
        << width;
  }
}

TEST(Divergence, ATableSendsLanesSeveralWays) {
  const Launched run = launch(R"(
      table: .branchtargets a, b, a, c;  and.b32 %r1, %thread, 3;  brx.idx %r1, table;
      a: mov.u32 %r2, 10; bra end;  b: mov.u32 %r2, 20; bra end;  c: mov.u32 %r2, 30;
      end: activemask.b32 %r3;  add.u32 %r2, %r2, %r3;  st.global.u32 [%mine], %r2;)");
  EXPECT_EQ(run.words, for_threads(32, [](uint32_t t) { return std::array{9, 19, 9, 29}[t % 4]; }));
}

TEST(Calls, NestReturnEarlyAndMayBeGuarded) {
  const std::string module = R"(
      .func (.param .b32 r) twice(.param .b32 x) { .reg .b32 %r<2>; .reg .pred %p;
        ld.param.b32 %r1, [x];  st.param.b32 [r], %r1;  setp.gt.u32 %p, %r1, 20;  @%p ret;
        shl.b32 %r1, %r1, 1;  st.param.b32 [r], %r1;  ret; }
      .func (.param .b32 r) outer(.param .b32 x) { .param .b32 y;
        call (y), twice, (x);  call (r), twice, (y);  ret; })";
  const Launched run = launch(R"(
      .param .b32 a;  .param .b32 b;  st.param.b32 [a], %thread;  st.param.b32 [b], 777;
      setp.ne.u32 %p1, %thread, 3;  @%p1 call (b), outer, (a);
      ld.param.b32 %r1, [b];  st.global.u32 [%mine], %r1;)",
                              {.module = module});
  const auto twice = [](uint32_t x) { return x > 20 ? x : 2 * x; };
  EXPECT_EQ(run.words, for_threads(32, [&](uint32_t t) { return t == 3 ? 777 : twice(twice(t)); }));
}

/// The way out that no lane takes puts the post-dominator after the shuffle.
TEST(Meetings, AShuffleWaitsForMembersOnAnotherPath) {
  const std::string body = R"(
      mov.u32 %r1, %thread;  setp.lt.u32 %p1, %thread, 5;  @!%p1 bra meet;
      setp.eq.u32 %p2, %thread, 99;  @%p2 bra end;  add.u32 %r1, %r1, 100;
      meet: shfl.sync.bfly.b32 %r1, %r1, 31, 31, -1;  st.global.u32 [%mine], %r1;  end:)";
  for (const char* width : {"simt.warp_size=32", "simt.warp_size=64"}) {
    EXPECT_EQ(launch(body, {64, 1, width}).words,
              for_threads(64, [](uint32_t t) { return (t ^ 31) + ((t ^ 31) < 5 ? 100 : 0); }));
  }
}

TEST(Meetings, LanesThatExitAreNotWaitedFor) {
  const Launched run = launch(R"(
      setp.ge.u32 %p1, %thread, 12;  @%p1 bra end;
      vote.sync.ballot.b32 %r1, !%p1, -1;  st.global.u32 [%mine], %r1;  end:)");
  EXPECT_EQ(run.words, for_threads(32, [](uint32_t t) { return t < 12 ? 0xFFF : 0; }));
}

TEST(Meetings, BarriersMayBeReachedAtDifferentLines) {
  for (const char* barrier : {"bar.sync 0;", "bar.warp.sync -1;"}) {
    const Launched run = launch(fmt::format(R"(
        .shared .b32 s[2];  setp.lt.u32 %p1, %thread, 16;  @%p1 bra low;
        st.shared.u32 [s], 1;  {0}  ld.shared.u32 %r1, [s+4];  bra end;
        low: st.shared.u32 [s+4], 2;  {0}  ld.shared.u32 %r1, [s];
        end: st.global.u32 [%mine], %r1;)",
                                            barrier));
    EXPECT_EQ(run.words, for_threads(32, [](uint32_t t) { return t < 16 ? 1 : 2; })) << barrier;
  }
}

TEST(Meetings, ABarrierCountsAndCanBeForSomeWarps) {
  const auto reduced = [](const std::string& barrier) {
    return launch("setp.lt.u32 %p1, %thread, 41;" + barrier + "st.global.u32 [%mine], %r1;", {100})
        .words;
  };
  EXPECT_THAT(reduced("bar.red.popc.u32 %r1, 1, !%p1;"), Each(59));
  EXPECT_THAT(reduced("bar.red.and.pred %p2, 1, %p1; selp.u32 %r1, 7, 8, %p2;"), Each(8));
  EXPECT_THAT(reduced("mov.pred %p1, -1; bar.red.and.pred %p2, 2, %p1; selp.u32 %r1, 7, 8, %p2;"),
              Each(7));
  EXPECT_THAT(reduced("bar.red.or.pred %p2, 1, %p1; selp.u32 %r1, 7, 8, %p2;"), Each(7));
  EXPECT_THAT(reduced("setp.lt.u32 %p1, %thread, 64; @%p1 bar.sync 2, 64; mov.u32 %r1, 3;"),
              Each(3));
}

TEST(AcrossAWarp, ShufflesVotesMatchesAndReductions) {
  const auto expect = [](const std::string& code, const auto& value) {
    const std::string body =
        "rem.u32 %r2, %thread, 3; setp.eq.u32 %p2, %r2, 0; sub.s32 %r3, 5, %thread;" + code +
        "st.global.u32 [%mine], %r1;";
    EXPECT_EQ(launch(body).words, for_threads(32, value)) << code;
  };
  using T = uint32_t;
  expect("shfl.sync.up.b32 %r1, %thread, 3, 0x1800, -1;",
         [](T t) { return t % 8 < 3 ? t : t - 3; });
  expect("shfl.sync.down.b32 %r1, %thread, 3, 0x181F, -1;",
         [](T t) { return t % 8 > 4 ? t : t + 3; });
  expect("shfl.sync.idx.b32 %r1, %thread, 19, 0x101F, -1;", [](T t) { return t / 16 * 16 + 3; });
  expect("shfl.sync.bfly.b32 %r1, %thread, 8, 0x181F, -1;", [](T t) { return t & ~8U; });
  expect("shfl.sync.down.b32 %r1|%p1, %r3, 4, 31, -1; selp.u32 %r1, 1, 0, %p1;",
         [](T t) { return t < 28; });
  expect("vote.sync.all.pred %p1, %p2, -1; selp.u32 %r1, 1, 2, %p1;", [](T) { return 2; });
  expect("vote.sync.any.pred %p1, %p2, -1; selp.u32 %r1, 1, 2, %p1;", [](T) { return 1; });
  expect("vote.sync.uni.pred %p1, %p2, -1; selp.u32 %r1, 1, 2, %p1;", [](T) { return 2; });
  expect("selp.u32 %r4, 0x49249249, 0xB6DB6DB6, %p2; vote.sync.ballot.b32 %r1, %p2, %r4;",
         [](T t) { return t % 3 == 0 ? 0x49249249 : 0; });
  expect("match.any.sync.b32 %r1, %r2, -1;", [](T t) { return 0x49249249U << t % 3; });
  expect("match.all.sync.b32 %r1|%p1, %r2, -1;", [](T) { return 0; });
  expect("match.all.sync.b32 %r1, 4, -1;", [](T) { return ~0U; });
  expect("redux.sync.add.u32 %r1, %thread, -1;", [](T) { return 496; });
  expect("redux.sync.min.s32 %r1, %r3, -1;", [](T) { return -26; });
  expect("redux.sync.max.u32 %r1, %r3, -1;", [](T) { return ~0U; });
  expect("redux.sync.or.b32 %r1, %r2, -1;", [](T) { return 3; });
  expect("mov.u32 %r1, %lanemask_le;", [](T t) { return (2U << t) - 1; });
  expect("mov.u32 %r1, %lanemask_gt;", [](T t) { return ~1U << t; });
}

TEST(Launch, EveryThreadOfAThreeDimensionalGridRunsOnce) {
  Platform platform(device_with("cores=5 simt.blocks=2"));
  Driver& driver = platform.driver();
  const Buffer out = driver.allocate(4 * 24 * 105);
  const ptx::Program program = kernel_with(R"(
      mad.lo.u32 %r1, %ctaid.z, %nctaid.y, %ctaid.y;  mad.lo.u32 %r1, %r1, %nctaid.x, %ctaid.x;
      mad.lo.u32 %r1, %r1, %ntid.z, %tid.z;  mad.lo.u32 %r1, %r1, %ntid.y, %tid.y;
      mad.lo.u32 %r1, %r1, %ntid.x, %tid.x;  mad.wide.u32 %rd1, %r1, 4, %out;
      red.global.add.u32 [%rd1], 1;)");
  for (const uint32_t launches : {1, 2}) {
    EXPECT_EQ(driver.launch(program, {{2, 3, 4}, {3, 5, 7}, {out}}).grid.blocks, 24);
    EXPECT_THAT(words_in(driver, out), Each(launches));
  }
}

TEST(Launch, AKernelSeesWhatAQueuedProductWrote) {
  Platform platform(device_with("cores=2 l2.kib=64"));
  Driver& driver = platform.driver();
  const Buffer ones = driver.allocate(64);
  const Buffer d = driver.allocate(64 * 4);
  driver.copy_to_device(ones, std::vector<uint8_t>(64, 1));
  driver.enqueue(Gemm{.shape = {8, 8, 8}, .a = ones, .b = ones, .d = d});
  driver.launch(kernel_with("red.global.add.u32 [%mine], %thread;"), {{1}, {64}, {d}});
  EXPECT_EQ(words_in(driver, d), for_threads(64, [](uint32_t t) { return 8 + t; }));
  EXPECT_EQ(driver.wait().at(0).macs, 512);
}

}  // namespace
}  // namespace systole::test
