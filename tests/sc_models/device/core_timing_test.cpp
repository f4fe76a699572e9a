// The rules for commands and for the array's feed in docs/reference/core.md, on a 32 × 32 array.

#include <gtest/gtest.h>

#include "tests/support/core_cycles.h"

namespace systole {
namespace {

using test::counters_of_program;
using test::cycles_of_program;
using test::first_offer;

constexpr Matmul kOneTile{.b = 8192, .sums = 65536, .m = 20, .n = 32, .k = 100, .group_run = 100};
constexpr uint64_t kFeedWait = kSetupCycles + kOneTile.m + kFeedCycles;
constexpr uint64_t kInFlight = kOneTile.k + 32 + 32 - 2;
constexpr uint64_t kWriteBackWait = 2 + kWriteBackCycles;

TEST(CommandTiming, ADescriptorIsFetchedCheckedAndStarted) {
  for (const uint64_t width : {1, 16, 64, 512}) {
    const Counters counters =
        counters_of_program({}, "dma.bytes_per_cycle=" + std::to_string(width));
    EXPECT_EQ(counters.cycles, first_offer(Barrier(), width)) << width;
    EXPECT_EQ(counters.stall_command, counters.cycles);
  }
}

TEST(CommandTiming, ChecksFollowEachOther) {
  const std::vector<Command> codes(5, {VectorCode()});
  EXPECT_EQ(counters_of_program(codes).cycles,
            first_offer(Barrier()) + 5 * check_cycles(VectorCode()));
}

TEST(CommandTiming, ACheckEndsOnlyOnceItsQueueHasRoom) {
  const uint64_t each = kFeedWait + kInFlight + kWriteBackWait;
  const uint64_t way_back = kStartCycles + kCompareCycles + kStartCycles;
  EXPECT_EQ(counters_of_program({{kOneTile}, {kOneTile}}, "command.queue_depth=1").cycles,
            first_offer(kOneTile) + 2 * (each + way_back));
}

TEST(CommandTiming, TheStartOfACommandKeepsTheCauseOfItsWait) {
  const Load load{.rows = 1, .cols = 4096};
  const uint64_t loaded_at = first_offer(load) + cycles_of_program({{load}});
  const uint64_t queued_at = first_offer(load) - kStartCycles + check_cycles(kOneTile);
  const Counters counters = counters_of_program({{load}, {kOneTile, {1, 0, 0}}});
  EXPECT_EQ(counters.stall_command, queued_at);
  EXPECT_EQ(counters.stall_load, loaded_at + kStartCycles - queued_at);
  EXPECT_EQ(counters.stall_drain, kWriteBackWait + kStartCycles);
  EXPECT_EQ(counters.stall_barrier, 0);
}

TEST(FeedTiming, OnlyATileThatFindsTheArrayWaitingIsDelayed) {
  const Counters one = counters_of_program({{kOneTile}});
  EXPECT_EQ(one.stall_sram, kFeedWait);
  EXPECT_EQ(one.compute_cycles, kInFlight);
  EXPECT_EQ(cycles_of_program({{kOneTile}}), kFeedWait + kInFlight + kWriteBackWait);

  const Counters three = counters_of_program({{kOneTile}, {kOneTile}, {kOneTile}});
  EXPECT_EQ(three.stall_sram, kFeedWait);
  EXPECT_EQ(three.cycles, one.cycles + 2 * kOneTile.k);
}

TEST(FeedTiming, AnEngineSetsUpOneMatmulAtATime) {
  const Matmul tiny{.b = 64, .sums = 128, .m = 1, .n = 1, .k = 1};
  const auto cycles = [&](size_t count) {
    return cycles_of_program(std::vector<Command>(count, {tiny}), test::array_of(1, 1));
  };
  EXPECT_EQ(cycles(8) - cycles(1), 7 * std::max(kSetupCycles, check_cycles(tiny)));
}

TEST(FeedTiming, AnEngineHoldsOnlySoManyMatmuls) {
  const Matmul tiny{.b = 64, .sums = 128, .m = 1, .n = 1, .k = 1};
  const std::string long_wave = test::array_of(1, 1000);
  EXPECT_EQ(cycles_of_program(std::vector<Command>(kEngineMatmuls + 1, {tiny}), long_wave),
            2 * cycles_of_program({{tiny}}, long_wave));
}

TEST(FeedTiming, SumsComeBackThroughTheSram) {
  Matmul next = kOneTile;
  next.start = Start::partial_sums;
  EXPECT_EQ(cycles_of_program({{kOneTile}, {next}}),
            kFeedWait + 2 * (kInFlight + kWriteBackWait) + kPreloadCycles);
}

TEST(FeedTiming, GroupsThatTakeTurnsAreFedWithEmptyBeatsUnlessATileHoldsThemAll) {
  Matmul depthwise{.b = 16384, .sums = 65536, .m = 32, .n = 1, .k = 9, .groups = 16};
  const auto empty_beats = [&](uint32_t tile_groups) {
    depthwise.tile_groups = tile_groups;
    return counters_of_program({{depthwise}}).stall_sram - (kSetupCycles + 32 + kFeedCycles);
  };
  EXPECT_EQ(empty_beats(16), 0);
  EXPECT_EQ(empty_beats(4), 4 * (32 - 4) * 9);
}

TEST(FeedTiming, OtherDataflowsHaveNoCornerTurn) {
  const Counters counters = counters_of_program({{kOneTile}}, "array.dataflow=ws");
  EXPECT_EQ(counters.stall_sram, kSetupCycles + kFeedCycles);
}

}  // namespace
}  // namespace systole
