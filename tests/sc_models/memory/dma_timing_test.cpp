// The rules for addresses, loads, stores and banks in docs/reference/core.md. Unless a test says
// otherwise, W is 64, P is 256 and L is 64.

#include <gtest/gtest.h>

#include "sc_models/memory/dma_steps.h"
#include "sc_models/memory/run_queue.h"
#include "tests/support/core_cycles.h"

namespace systole {
namespace {

using test::counters_of_program;
using test::cycles_of_program;

constexpr uint64_t kAloneCycles = kReadCycles + 1;
constexpr uint64_t kConvertsCycles = kAloneCycles + kWidenCycles;
constexpr uint32_t kElsewhere = 1 << 19;  ///< In the SRAM.
constexpr uint64_t kFarBytes = 1 << 20;   ///< In the memory, past the ring.

/// Of one piece from the memory.
uint64_t load_cycles(const auto& load, uint64_t address_steps, uint64_t landing_cycles) {
  return walk_setup_cycles(load) + (address_steps - 1) + kRequestCycles + landing_cycles +
         kLandCycles;
}

uint64_t store_cycles(const Store& store, uint64_t steps, uint64_t responses) {
  return walk_setup_cycles(store) + (steps - 1) + kSendCycles + responses + kRetireCycles;
}

Load widening(Load load, DType from, DType to, const GroupScales& groups = {}) {
  load.element_bits = static_cast<uint8_t>(info(from).bits);
  load.widen_from = from;
  load.widen_to = to;
  load.groups = groups;
  return load;
}

TEST(LoadTiming, ARunTakesAStepForEachBeatThatItTouches) {
  const Load short_rows{.pitch_bytes = 64, .rows = 30, .cols = 3};
  EXPECT_EQ(cycles_of_program({{short_rows}}), load_cycles(short_rows, 30, 30));
  const Load astride{.address = 62, .pitch_bytes = 128, .rows = 30, .cols = 3};
  EXPECT_EQ(cycles_of_program({{astride}}), load_cycles(astride, 30, 60));
  const Counters counters = counters_of_program({{astride}});
  EXPECT_EQ(counters.load_bus_cycles, 60);
  EXPECT_EQ(counters.bank_busy_cycles, 60);
  EXPECT_EQ(counters.load_bytes, 90);
}

TEST(LoadTiming, ADenseBlockIsOneRun) {
  const Load dense{.pitch_bytes = 3, .rows = 1000, .cols = 3};
  EXPECT_EQ(cycles_of_program({{dense}}), load_cycles(dense, 1, 47));
  const Load shifted{.pitch_bytes = 4, .rows = 1000, .cols = 4, .first_col = 4};
  EXPECT_EQ(cycles_of_program({{shifted}}), load_cycles(shifted, 1000, 1000));
}

TEST(LoadTiming, NoBurstCrossesAPageOrHasTooManyBeats) {
  const Load across{.address = 4000, .rows = 1, .cols = 4096};
  EXPECT_EQ(cycles_of_program({{across}}), load_cycles(across, 2, 65));
  const Load page{.rows = 1, .cols = 4096};
  const std::string narrow = "dma.bytes_per_cycle=8";
  EXPECT_EQ(cycles_of_program({{page}}, narrow), load_cycles(page, 2, 512));
}

TEST(LoadTiming, TheSlowestPartSetsThePace) {
  const Load load{.rows = 1, .cols = 65536};
  EXPECT_EQ(cycles_of_program({{load}}), load_cycles(load, 1, 65536 / 64));
  EXPECT_EQ(cycles_of_program({{load}}, "sram.banks=4 sram.bank_bytes_per_cycle=4"),
            load_cycles(load, 1, 65536 / 8))
      << "half of the banks";
  EXPECT_EQ(cycles_of_program({{load}}, "sram.banks=1 sram.bank_bytes_per_cycle=1"),
            load_cycles(load, 1, 65536 / 4))
      << "no port is narrower than a sum";
  // A buffer is free again two cycles after its last step.
  EXPECT_EQ(cycles_of_program({{load}}, "dma.bursts_in_flight=1"),
            load_cycles(load, 1, 64) + 15 * (2 + kRequestCycles + 64));
}

TEST(LoadTiming, LatencyIsPaidOnceWithManyPiecesInFlight) {
  const auto stalls = [](const std::string& more) {
    const std::string slow = "memory.kind=simple memory.gbps=64 memory.latency_ns=500 ";
    return counters_of_program({{Load{.rows = 1, .cols = 65536}}}, slow + more).stall_load;
  };
  EXPECT_EQ(stalls("dma.bursts_in_flight=1") - stalls(""), 15 * (2 + kRequestCycles + 64 + 500));
}

TEST(LoadTiming, LatencyIsPaidAgainForRunsThatFindNoRoom) {
  const auto added_by_latency = [](uint32_t runs) {
    const auto cycles = [&](const std::string& latency_ns) {
      return cycles_of_program(
          {{Load{.pitch_bytes = 2, .rows = runs, .cols = 1}}},
          "dma.burst_bytes=128 memory.kind=simple memory.latency_ns=" + latency_ns);
    };
    return cycles("3000") - cycles("2000");
  };
  // One round trip is the descriptor's.
  EXPECT_EQ(added_by_latency(256), 2000);
  EXPECT_EQ(added_by_latency(300), 3000);
  EXPECT_EQ(added_by_latency(512), 3000);
  EXPECT_EQ(added_by_latency(600), 4000);
}

TEST(LoadTiming, ARunAwaitsItsShareOfAnEarlierLanding) {
  RunQueue queue(100);
  queue.push(80);
  EXPECT_EQ(queue.room_at(79), 79);
  queue.push(61);
  EXPECT_FALSE(queue.knows_room());
  queue.land(80, 1000, 1240);
  ASSERT_TRUE(queue.knows_room());
  EXPECT_EQ(queue.room_at(140), 1000 + 40 * 3);
  queue.push(1);
  EXPECT_EQ(queue.room_at(1200), 1200);
}

TEST(LoadTiming, EachTapOfPaddingIsARun) {
  // Of two windows of 3 × 3 taps, each has a row of padding, and two runs of three taps.
  const Gather gather{.pixel_bytes = 64,
                      .rows = 2,
                      .cols = 9 * 64,
                      .channels = 64,
                      .height = {.input = 2, .output = 1, .filter = 3, .pad = 1},
                      .width = {.input = 4, .output = 2, .filter = 3}};
  EXPECT_EQ(cycles_of_program({{gather}}), load_cycles(gather, 2 * (3 + 2), 2 * 9));
  EXPECT_EQ(counters_of_program({{gather}}).load_bus_cycles, 2 * 6);
}

TEST(LoadTiming, AConverterTakesLElementsAndACycleForEachRead) {
  const Load block{.pitch_bytes = 128, .rows = 8, .cols = 256};
  const auto expect_cycles = [&](const GroupScales& groups, uint64_t runs, uint64_t cycles) {
    const Load load = widening(block, DType::int4, DType::fp16, groups);
    EXPECT_EQ(cycles_of_program({{load}}), load_cycles(load, runs, cycles) + kConvertsCycles);
  };
  expect_cycles({}, 1, 8 * 4);
  expect_cycles({.rows = 4, .scales = kElsewhere}, 8, 8 * 4);
  expect_cycles({.rows = 4, .scales = kElsewhere, .zeros = kElsewhere, .has_zeros = true}, 8,
                2 * 8 * 4);
  // Steps end at columns 48, 96, 128, 144, 192, 240 and 256.
  expect_cycles({.rows = 1, .scales = kElsewhere, .cols = 48}, 8, 8 * 7);
}

TEST(LoadTiming, TheCornerTurnFillsOneHalfWhileTheOtherEmpties) {
  const Load one{.pitch_bytes = 128, .rows = 32, .cols = 128, .transpose = true};
  EXPECT_EQ(cycles_of_program({{one}}), load_cycles(one, 32, 64 - 1 + kTurnCycles + 128));
  Load three = one;
  three.rows = 70;
  EXPECT_EQ(cycles_of_program({{three}}), load_cycles(one, 32, 64 - 1 + kTurnCycles + 3 * 128));
}

TEST(LoadTiming, ALoadOnTheChipLandsAlone) {
  const Load plain{.rows = 1, .cols = 4096};
  const Load copy{.address = kElsewhere, .local = 8192, .rows = 1, .cols = 4096, .on_chip = true};
  EXPECT_EQ(cycles_of_program({{copy}}), load_cycles(copy, 1, 64) - 1 + kAloneCycles);
  const uint64_t first = load_cycles(plain, 1, 64);
  EXPECT_EQ(cycles_of_program({{plain}, {plain}, {plain}}), first + 2 * 64);
  EXPECT_EQ(cycles_of_program({{plain}, {copy}, {plain}}),
            first + 2 * (63 + kLandCycles) + kAloneCycles);
}

TEST(LoadTiming, ALookUpAwaitsEarlierLoadsAndEachIndex) {
  const Load indices{.address = kFarBytes, .local = kElsewhere, .rows = 1, .cols = 4096};
  const Load rows{.pitch_bytes = 64,
                  .rows = 5,
                  .cols = 64,
                  .pattern = {.table_rows = 100, .indices = kElsewhere}};
  EXPECT_EQ(cycles_of_program({{indices}, {rows}}),
            load_cycles(indices, 1, 64) + load_cycles(rows, 5 * (kIndexCycles + 1), 5));
}

TEST(LoadTiming, DescriptorsShareTheReadChannel) {
  // The third fetch falls due while the load lands, and crosses between two of its pieces.
  const auto cycles = [](size_t descriptors) {
    std::vector<Command> program(descriptors - 1, {VectorCode()});
    program.front() = {Load{.rows = 1, .cols = 4 * 65536}};
    return cycles_of_program(program);
  };
  EXPECT_EQ(cycles(2 * kFetchBatch + 5) - cycles(2 * kFetchBatch + 1), 4 * kDescriptorBytes / 64);
}

TEST(StoreTiming, SumsGoRowByRowAndRawBytesDoNot) {
  const Store sums{.address = kFarBytes, .pitch_bytes = 16, .rows = 40, .cols = 4};
  EXPECT_EQ(cycles_of_program({{sums}}), store_cycles(sums, 40, 40));
  const Store raw{.address = kFarBytes, .pitch_bytes = 16, .rows = 40, .cols = 16, .raw = true};
  EXPECT_EQ(cycles_of_program({{raw}}), store_cycles(raw, 10, 1));
}

TEST(StoreTiming, SidesAndFlushesTakeSteps) {
  Store store{.address = kFarBytes,
              .pitch_bytes = 192,
              .bias = kElsewhere,
              .rows = 10,
              .cols = 100,
              .output_dtype = DType::int8,
              .add_bias = true,
              .scale_cols = true,
              .row_run = 1};
  EXPECT_EQ(cycles_of_program({{store}}), store_cycles(store, 2 + 2 + 10 * (1 + 2), 10));
  store.address += 40;
  EXPECT_EQ(cycles_of_program({{store}}), store_cycles(store, 2 + 2 + 10 * (1 + 2 + 1), 10));
  const Counters counters = counters_of_program({{store}});
  EXPECT_EQ(counters.store_bus_cycles, 10 * 3);
  EXPECT_EQ(counters.bank_busy_cycles, 2 + 2 + 10 * (1 + 2));
}

TEST(StoreTiming, APieceHoldsItsBufferUntilItsLastResponse) {
  const Store store{.address = kFarBytes, .rows = 1, .cols = 4 * 4096, .raw = true};
  EXPECT_EQ(cycles_of_program({{store}}), store_cycles(store, 4 * 64, 1));
  EXPECT_EQ(cycles_of_program({{store}}, "dma.bursts_in_flight=1"),
            store_cycles(store, 64, 1) + 3 * (64 + kSendCycles + 1));
}

TEST(StoreTiming, APlainStoreDoesNotAwaitTheLookUpBeforeIt) {
  const Store plain{.address = kFarBytes, .rows = 1, .cols = 64, .raw = true};
  Store look_up = plain;
  look_up.address = 2 * kFarBytes;
  look_up.pattern.table_rows = 1;
  const std::string slow = "interconnect.latency_cycles=200";
  EXPECT_EQ(cycles_of_program({{look_up}, {plain}}, slow) - cycles_of_program({{look_up}}, slow),
            walk_setup_cycles(plain) + 1);
}

TEST(BankTiming, LoadsGoFirst) {
  const Store out{.address = 2 * kFarBytes, .sums = 65536, .rows = 1, .cols = 65536, .raw = true};
  Store kept = out;
  kept.address = 2 * 65536;
  kept.on_chip = true;
  const Load writes{.address = kFarBytes, .rows = 1, .cols = 6400};
  const Load reads{.address = kElsewhere, .rows = 1, .cols = 6400, .on_chip = true};
  const auto delay = [](const Store& store, const Load& load) {
    return cycles_of_program({{store}, {load}}) - cycles_of_program({{store}});
  };
  EXPECT_EQ(delay(out, writes), 0);
  EXPECT_EQ(delay(out, reads), 100);
  EXPECT_EQ(delay(kept, writes), 100);
  EXPECT_EQ(delay(kept, reads), 100);
}

TEST(BankTiming, PaddingLeavesTheReadPortFree) {
  // Three steps of padding, two that read, one of padding and one that reads.
  const Runs runs{.present = {{0, 0, 130, 128}, {0, 0, 300, 64}}, .padding = {100, 30, 42}};
  TakenCycles port;
  StepCounter({.beat_bytes = 64, .port_bytes = 256}).take_reads(runs, 10, port);
  EXPECT_EQ(port.end_of_steps(10, 3), 13);
  EXPECT_EQ(port.end_of_steps(10, 4), 16);
  EXPECT_EQ(port.end_of_steps(10, 5), 18);
}

TEST(BankTiming, AStoreHasTheCyclesInWhichAGatherPads) {
  // Every other tap is padding, and each takes 8 steps.
  const Gather gather{.address = kElsewhere,
                      .pixel_bytes = 512,
                      .rows = 64,
                      .cols = 2 * 512,
                      .channels = 512,
                      .height = {.input = 1, .output = 1, .filter = 2, .pad = 1},
                      .width = {.input = 64, .output = 64},
                      .on_chip = true};
  const Store store{.address = kFarBytes, .sums = 65536, .rows = 1, .cols = 131072, .raw = true};
  EXPECT_EQ(cycles_of_program({{store}, {gather}}) - cycles_of_program({{store}}), 64 * 8);
}

}  // namespace
}  // namespace systole
