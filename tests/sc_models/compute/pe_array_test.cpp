#include "sc_models/compute/pe_array.h"

#include <gmock/gmock.h>

#include "tb/verilated/rtl_array.h"

namespace systole {
namespace {

using testing::_;
using testing::ElementsAre;
using Row = std::vector<uint32_t>;

/// Calls `after_cycle` after each clock edge.
void check_worked_example(PinArray& array, const std::function<void()>& after_cycle) {
  const std::vector<std::vector<uint16_t>> columns_of_a{{1, 4, 7}, {2, 5, 8}, {3, 6, 9}};
  const std::vector<std::vector<uint16_t>> rows_of_b{{9, 8, 7}, {6, 5, 4}, {3, 2, 1}};
  ArrayInputs in(3, 3);
  in.row_valid = in.col_valid = {1, 1, 1};
  in.depth = 3;

  std::vector<Row> sums;
  std::vector<std::pair<size_t, Row>> results;
  size_t busy_cycles = 0;
  for (size_t cycle = 0; cycle < 12; ++cycle) {
    in.in_valid = cycle < 3;
    in.first = cycle == 0;
    in.last = cycle == 2;
    in.a = columns_of_a[cycle % 3];
    in.b = rows_of_b[cycle % 3];
    const ArrayOutputs& out = array.settle(in);
    EXPECT_EQ(out.in_ready, in.in_valid);
    busy_cycles += out.busy ? 1 : 0;
    if (out.out_valid) results.emplace_back(cycle, out.out);
    EXPECT_EQ(out.out_valid && out.out_last, cycle == 8);
    array.clock(in);
    after_cycle();
    sums.emplace_back(array.sums().begin(), array.sums().end());
  }

  EXPECT_EQ(busy_cycles, 7);  // 27 MACs in 63 PE-cycles.
  EXPECT_THAT(sums[0], ElementsAre(9, _, _, _, _, _, _, _, _));
  EXPECT_THAT(sums[1], ElementsAre(21, 8, _, 36, _, _, _, _, _));
  EXPECT_THAT(sums[2], ElementsAre(30, 18, 7, 66, 32, _, 63, _, _));
  EXPECT_THAT(sums[3], ElementsAre(30, 24, 15, 84, 57, 28, 111, 56, _));
  EXPECT_THAT(sums[4], ElementsAre(30, 24, 18, 84, 69, 48, 138, 96, 49));
  EXPECT_THAT(sums[5], ElementsAre(30, 24, 18, 84, 69, 54, 138, 114, 81));
  EXPECT_THAT(sums[6], ElementsAre(30, 24, 18, 84, 69, 54, 138, 114, 90));
  EXPECT_THAT(results, ElementsAre(std::pair(6, Row{30, 24, 18}), std::pair(7, Row{84, 69, 54}),
                                   std::pair(8, Row{138, 114, 90})));
}

TEST(PeArray, WorkedExampleCycleByCycle) {
  PeArray array(3, 3);
  std::vector<size_t> active;
  check_worked_example(array, [&] {
    size_t& count = active.emplace_back();
    for (size_t pe = 0; pe < 9; ++pe) count += array.latest_step(pe / 3, pe % 3).multiplied ? 1 : 0;
  });
  EXPECT_THAT(active, ElementsAre(1, 3, 6, 7, 6, 3, 1, 0, 0, 0, 0, 0));
}

TEST(RtlArray, WorkedExampleCycleByCycle) {
  RtlArray array(verilate(load_rtl(), {3, 3}), {3, 3});
  array.settle(ArrayInputs(3, 3));
  // No product here is zero, so a PE was busy if its sum changed.
  Row before(array.sums().begin(), array.sums().end());
  std::vector<size_t> active;
  check_worked_example(array, [&] {
    size_t& changed = active.emplace_back();
    for (size_t pe = 0; pe < 9; ++pe)
      changed += std::exchange(before[pe], array.sums()[pe]) != array.sums()[pe];
  });
  EXPECT_THAT(active, ElementsAre(1, 3, 6, 7, 6, 3, 1, 0, 0, 0, 0, 0));
}

/// The cycles in which tiles of these depths begin, fed as fast as a 4 × 3 array takes them.
std::vector<size_t> starts(const std::vector<uint32_t>& depths, bool overlap) {
  PeArray array(4, 3);
  ArrayInputs in(4, 3);
  in.overlap = overlap;
  in.in_valid = true;
  std::vector<size_t> cycles;
  size_t cycle = 0;
  for (const uint32_t depth : depths) {
    for (uint32_t k = 0; k < depth; ++cycle) {
      in.first = k == 0;
      in.last = k == depth - 1;
      in.depth = std::min(depth, 4U);
      if (array.settle(in).in_ready && k++ == 0) cycles.push_back(cycle);
      array.clock(in);
    }
  }
  return cycles;
}

TEST(PeArray, SpacesTilesSoThatNoTwoResultsMeet) {
  // max(K, R, K + R − K′) apart, or K + R + C − 2 without overlap.
  EXPECT_THAT(starts({9, 9, 2, 2, 1, 9, 4}, true), ElementsAre(0, 9, 20, 24, 29, 33, 42));
  EXPECT_THAT(starts({9, 1, 9}, false), ElementsAre(0, 14, 20));
}

TEST(PeArray, OpenTilesTakeTurnsAndAMissedTurnCostsAWholeOne) {
  PeArray array(1, 1, 3);
  ArrayInputs in(1, 1);
  in.dtype = DType::bf16;
  in.row_valid = in.col_valid = {1};
  in.b = {0x3F80};  // 1
  struct Beat {
    size_t offered_at;
    bool first, last;
    uint16_t a;
  };
  // 1 + 4 + 16 and 2 + 8. The fourth beat comes a cycle after its turn.
  const std::vector<Beat> beats{{0, true, false, 0x3F80},
                                {0, true, false, 0x4000},
                                {0, false, false, 0x4080},
                                {5, false, true, 0x4100},
                                {0, false, true, 0x4180}};
  std::vector<size_t> taken_at;
  std::vector<std::pair<size_t, uint32_t>> results;
  for (size_t cycle = 0; cycle < 20; ++cycle) {
    const Beat& beat = beats[taken_at.size() % beats.size()];
    in.in_valid = taken_at.size() < beats.size() && cycle >= beat.offered_at;
    in.first = beat.first;
    in.last = beat.last;
    in.a = {beat.a};
    const ArrayOutputs& out = array.settle(in);
    if (in.in_valid && out.in_ready) taken_at.push_back(cycle);
    if (out.out_valid) results.emplace_back(cycle, out.out[0]);
    array.clock(in);
  }
  EXPECT_THAT(taken_at, ElementsAre(0, 1, 3, 7, 9));
  EXPECT_THAT(results, ElementsAre(std::pair(11, 0x41200000), std::pair(13, 0x41A80000)));
}

TEST(PeArray, LosesNothingToBackPressureOrALatePreload) {
  PeArray array(2, 1);
  ArrayInputs in(2, 1);
  in.row_valid = {1, 1};
  in.col_valid = {1};
  in.a = {2, 3};
  in.b = {5};
  in.in_valid = in.first = in.last = in.wants_preload = true;
  std::vector<uint32_t> preloads{200, 100};
  Row results;
  for (size_t cycle = 0; cycle < 40; ++cycle) {
    in.preload_valid |= !preloads.empty() && cycle % 4 == 3;
    in.preload = {in.preload_valid ? preloads.back() : 999};
    in.out_ready = cycle % 7 == 0;
    const ArrayOutputs out = array.settle(in);
    if (out.out_valid && in.out_ready) results.push_back(out.out[0]);
    array.clock(in);
    if (out.in_ready) in.in_valid = false;
    if (!in.preload_valid || !out.preload_ready) continue;
    in.preload_valid = false;
    preloads.pop_back();
  }
  EXPECT_THAT(results, ElementsAre(110, 215));
}

}  // namespace
}  // namespace systole
