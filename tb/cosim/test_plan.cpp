#include "tb/cosim/test_plan.h"

#include <algorithm>
#include <iterator>

#include "sc_models/base/arithmetic.h"

namespace systole {
namespace {

/// Rows of results that a test brings to bear on an array that it blocks. A FIFO may be this deep.
constexpr uint64_t kRowsToBlock = 1500;

void draw_preload(TileStimulus& tile, Random& random) {
  tile.preload.resize(tile.row_valid.size() * tile.col_valid.size());
  std::ranges::generate(tile.preload, [&] { return draw_sum(random, tile.dtype, tile.values); });
}

struct Constraints {
  Traffic traffic;
  uint32_t ragged_percent = 0;
  uint32_t lane_change_percent = 0;
  uint32_t any_type_percent = 3;  ///< Otherwise the types take turns, each for a run of tiles.
  uint32_t preload_percent = 50;
  bool shallow = false;  ///< No deeper than the array is tall.
  bool has_special_values = false;
};

TileStimulus random_tile(const RtlParameters& array, const Constraints& limits, DType dtype,
                         Random& random) {
  const uint32_t deepest =
      limits.shallow || random.one_in(2) ? array.rows : array.rows + span_cycles(array);
  TileStimulus tile = whole_tile(array.rows, array.cols, dtype, random.between(1, deepest));
  tile.values = limits.has_special_values
                    ? OperandMix::special
                    : random.among({OperandMix::finite, OperandMix::near_one});
  tile.lane_change_percent = limits.lane_change_percent;
  if (random.percent(limits.ragged_percent)) draw_lanes(random, tile.row_valid);
  if (random.percent(limits.ragged_percent)) draw_lanes(random, tile.col_valid);
  if (random.percent(limits.preload_percent)) draw_preload(tile, random);
  return tile;
}

Stimulus random_tiles(const RtlParameters& array, uint64_t tiles, const Constraints& limits) {
  const uint64_t run = ceil_div(tiles, array.datapaths.size());
  const auto next = [=](uint64_t index, Random& random) {
    const uint64_t type = random.percent(limits.any_type_percent) ? random.bits() : index / run;
    return random_tile(array, limits, array.datapaths[type % array.datapaths.size()], random);
  };
  return {limits.traffic, tiles, next};
}

PlannedTest constrained(std::string_view name, const Constraints& limits) {
  return {name, [=](const TestSize& size, Random&) {
            return random_tiles(size.array, size.tiles, limits);
          }};
}

/// Every depth after every other, around the array's height, where the spacing rules change.
Stimulus depth_pairs(const TestSize& size, Random& /*random*/) {
  const RtlParameters& array = size.array;
  const std::vector<uint32_t> depths{
      1, 2, std::max(array.rows - 1, 1U), array.rows, array.rows + 1, 2 * array.rows + array.cols};
  const uint64_t tiles_a_type = 2 * depths.size() * depths.size();
  return {{}, 2 * tiles_a_type, [=](uint64_t index, Random& random) {
            const uint64_t pair = index % tiles_a_type / 2;
            TileStimulus tile =
                whole_tile(array.rows, array.cols,
                           index < tiles_a_type ? array.datapaths.front() : array.datapaths.back(),
                           depths[index % 2 == 0 ? pair / depths.size() : pair % depths.size()]);
            draw_preload(tile, random);
            return tile;
          }};
}

/// Of a few cycles to a few hundred, spread over a test of so many transfers.
Stalls bursts(uint64_t count, uint64_t transfers, uint32_t longest, Random& random) {
  Stalls stalls{.long_cycles = std::vector<uint32_t>(count),
                .most_transfers_apart = static_cast<uint32_t>(ceil_div(2 * transfers, count))};
  std::ranges::generate(stalls.long_cycles, [&] {
    return random.between(1, std::min(random.among({4U, 20U, 70U, 300U}), longest));
  });
  return stalls;
}

Traffic bursts_everywhere(const TestSize& size, uint64_t tiles, Random& random) {
  const uint64_t rows = tiles * size.array.rows;
  const uint64_t count = ceil_div(tiles, 2);
  return {.beats = bursts(count, rows, size.longest, random),
          .preloads = bursts(count, ceil_div(rows, 2), size.longest, random),
          .results = bursts(count, rows, size.longest, random),
          .tiles = bursts(ceil_div(count, 4), tiles, size.longest, random)};
}

Stimulus stall_bursts(const TestSize& size, Random& random) {
  return random_tiles(size.array, size.tiles, {bursts_everywhere(size, size.tiles, random)});
}

/// No result is taken until the array takes no more beats, with tiles on offer all the while.
PlannedTest blocked(std::string_view name, Constraints limits) {
  limits.traffic.readiness = ReadyPolicy::when_blocked;
  return {name, [=](const TestSize& size, Random&) {
            const uint64_t rows = std::min<uint64_t>(kRowsToBlock, size.longest);
            return random_tiles(size.array, std::max(size.tiles, rows / size.array.rows), limits);
          }};
}

/// Every reset loses some tiles, so there are more.
PlannedTest with_resets(std::string_view name, const Constraints& limits, uint32_t within_spans) {
  return {name, [=](const TestSize& size, Random&) {
            Stimulus stimulus = random_tiles(size.array, 3 * size.tiles, limits);
            stimulus.traffic.reset_within_cycles = within_spans * span_cycles(size.array);
            return stimulus;
          }};
}

Stimulus everything_at_once(const TestSize& size, Random& random) {
  const uint64_t tiles = 2 * size.tiles;
  Traffic traffic = bursts_everywhere(size, tiles / 4, random);
  for (Stalls* stalls : {&traffic.beats, &traffic.preloads, &traffic.results}) {
    stalls->percent = random.between(0, 40);
    stalls->most_transfers_apart *= 4;
  }
  traffic.overlap = !random.one_in(4);
  traffic.overlap_change_percent = 2;
  traffic.ends_in_order = random.one_in(2);
  traffic.out_of_turn_percent = 5;
  traffic.reset_within_cycles = 40 * span_cycles(size.array);
  return random_tiles(size.array, tiles,
                      {.traffic = traffic,
                       .ragged_percent = 40,
                       .lane_change_percent = 10,
                       .any_type_percent = 20,
                       .has_special_values = random.one_in(3)});
}

/// One channel stalls for long enough that a counter or a timer may run over.
PlannedTest long_stalls(std::string_view name, Stalls Traffic::*channel) {
  const auto stimulus = [=](const TestSize& size, Random&) {
    const uint32_t lesser = std::min(size.longest, 4200U);
    Constraints limits{.any_type_percent = 60, .preload_percent = 80};
    limits.traffic.*channel = {
        .long_cycles = {lesser, size.longest, 1100, lesser, 1100, size.longest, 1100, lesser},
        .most_transfers_apart = channel == &Traffic::tiles ? 4 : 3 * size.array.rows + 1};
    return random_tiles(size.array, 24, limits);
  };
  return {name, stimulus, true};
}

/// In each type, tiles that end just before, at and after each power of two, and the deepest.
Stimulus deep_tiles(const TestSize& size, Random& /*random*/) {
  std::vector<uint32_t> depths{size.longest, 1};
  for (uint32_t power = 16; power <= std::min(size.longest / 4, 4096U); power *= 2)
    depths.insert(depths.end(), {power - 1, power, power + 1});
  const RtlParameters& array = size.array;
  const Stalls few{.percent = 1};
  return {{.beats = few, .preloads = few, .results = few, .ends_in_order = false},
          depths.size() * array.datapaths.size(),
          [=](uint64_t index, Random& random) {
            TileStimulus tile =
                whole_tile(array.rows, array.cols, array.datapaths[index / depths.size()],
                           depths[index % depths.size()]);
            tile.values = OperandMix::near_one;
            if (random.one_in(2)) draw_preload(tile, random);
            return tile;
          }};
}

Stimulus many_tiles(const TestSize& size, Random& /*random*/) {
  const RtlParameters& array = size.array;
  const uint64_t tiles = size.longest / ceil_div(array.rows * array.cols, 16);
  const Stalls few{.percent = 2};
  return random_tiles(array, std::max(tiles, size.tiles),
                      {.traffic = {.beats = few, .preloads = few, .results = few},
                       .any_type_percent = 0,
                       .shallow = true});
}

std::vector<PlannedTest> short_tests() {
  const Stalls some{.percent = 20};
  const Stalls many{.percent = 50};
  return {
      constrained("back_to_back", {}),
      constrained("ragged", {.ragged_percent = 70, .has_special_values = true}),
      constrained("changing_lanes", {.ragged_percent = 50, .lane_change_percent = 40}),
      constrained("shallow", {.shallow = true}),
      constrained("no_overlap", {.traffic = {.overlap = false}}),
      constrained("type_changes", {.any_type_percent = 100}),
      constrained("special_values", {.shallow = true, .has_special_values = true}),
      constrained("out_of_order", {.traffic = {.ends_in_order = false, .out_of_turn_percent = 5},
                                   .any_type_percent = 10}),
      constrained("bubbles", {.traffic = {.beats = {.percent = 40}}}),
      constrained("back_pressure", {.traffic = {.results = many}}),
      constrained("late_preloads", {.traffic = {.preloads = many}, .preload_percent = 80}),
      constrained("late_ready", {.traffic = {.readiness = ReadyPolicy::after_valid}}),
      {"stall_bursts", stall_bursts},
      blocked("blocked", {.shallow = true}),
      blocked("blocked_and_late", {.traffic = {.beats = {.percent = 5},
                                               .preloads = {.percent = 10},
                                               .results = some,
                                               .ends_in_order = false}}),
      with_resets("resets", {.traffic = {.results = some}}, 3),
      with_resets("stalled_resets",
                  {.traffic = {.beats = some, .preloads = some, .tiles = {.percent = 80}}}, 4),
      with_resets("blocked_resets",
                  {.traffic = {.readiness = ReadyPolicy::when_blocked}, .shallow = true}, 8),
      {"everything_at_once", everything_at_once},
      {"depth_pairs", depth_pairs, true}};
}

}  // namespace

TestSize test_size(const RtlParameters& array, bool is_slow) {
  const uint64_t pes = uint64_t{array.rows} * array.cols;
  if (is_slow) return {.array = array, .tiles = 15, .hard_macs = 300, .longest = 40};
  // Each is a little past a power of two.
  const uint32_t longest = pes <= 4 ? 66000 : (pes <= 256 ? 4400 : 2200);
  return {.array = array, .tiles = pes <= 64 ? 100U : 24U, .hard_macs = 50000, .longest = longest};
}

std::span<const PlannedTest> planned_tests() {
  static const std::vector<PlannedTest> tests = [] {
    std::vector<PlannedTest> all = short_tests();
    std::ranges::copy(arithmetic_tests(), std::back_inserter(all));
    all.insert(all.end(), {long_stalls("long_back_pressure", &Traffic::results),
                           long_stalls("long_late_preloads", &Traffic::preloads),
                           long_stalls("long_bubbles", &Traffic::beats),
                           long_stalls("long_idleness", &Traffic::tiles),
                           {"deep_tiles", deep_tiles, true},
                           {"many_tiles", many_tiles, true}});
    return all;
  }();
  return tests;
}

Stimulus gemm_stimulus(const RtlParameters& array, const GemmShape& shape, DType dtype,
                       bool overlap) {
  const uint64_t across = ceil_div(shape.n, array.cols);
  const auto next = [=](uint64_t index, Random& random) {
    TileStimulus tile = whole_tile(array.rows, array.cols, dtype, static_cast<uint32_t>(shape.k));
    for (size_t i = 0; i < array.rows; ++i)
      tile.row_valid[i] = index / across * array.rows + i < shape.m;
    for (size_t j = 0; j < array.cols; ++j)
      tile.col_valid[j] = index % across * array.cols + j < shape.n;
    draw_preload(tile, random);
    return tile;
  };
  return {{.overlap = overlap}, ceil_div(shape.m, array.rows) * across, next};
}

}  // namespace systole
