#include "tb/cosim/test_plan.h"

#include <algorithm>
#include <numeric>

#include "sc_models/base/arithmetic.h"

namespace systole {
namespace {

constexpr uint64_t kRandomTiles = 100;
/// Multiply-adds in one run of a hard_sums test.
constexpr uint64_t kHardCases = 50000;

void draw_preload(TileStimulus& tile, Random& random) {
  tile.preload.resize(tile.row_valid.size() * tile.col_valid.size());
  std::ranges::generate(tile.preload, [&] { return draw_sum(random, tile.dtype, tile.values); });
}

/// Usually the first few lanes, as at a matrix's edge; sometimes any of them.
void make_ragged(std::vector<uint8_t>& valid, Random& random) {
  if (random.one_in(4)) {
    std::ranges::generate(valid, [&] { return random.one_in(2); });
  } else {
    std::fill(valid.begin() + random.between(1, static_cast<uint32_t>(valid.size())), valid.end(),
              0);
  }
}

struct Constraints {
  Traffic traffic;
  uint32_t ragged_percent = 0;
  uint32_t new_type_percent = 10;
  uint32_t preload_percent = 50;
  bool shallow = false;  ///< No deeper than the array is tall.
  OperandMix values = OperandMix::finite;
};

Stimulus random_tiles(const RtlParameters& array, const Constraints& limits) {
  const auto next = [=, dtype = DType::int8](uint64_t index, Random& random) mutable {
    if (index == 0 || random.percent(limits.new_type_percent)) {
      dtype = array.datapaths[random.bits() % array.datapaths.size()];
    }
    const uint32_t deepest =
        limits.shallow || random.one_in(2) ? array.rows : 2 * array.rows + array.cols;
    TileStimulus tile = whole_tile(array.rows, array.cols, dtype, random.between(1, deepest));
    tile.values = limits.values;
    if (random.percent(limits.ragged_percent)) make_ragged(tile.row_valid, random);
    if (random.percent(limits.ragged_percent)) make_ragged(tile.col_valid, random);
    if (random.percent(limits.preload_percent)) draw_preload(tile, random);
    return tile;
  };
  return {limits.traffic, kRandomTiles, next};
}

PlannedTest constrained(std::string_view name, const Constraints& limits) {
  return {
      name, {}, [=](const RtlParameters& array, Random&) { return random_tiles(array, limits); }};
}

Stimulus everything_at_once(const RtlParameters& array, Random& random) {
  const Traffic traffic{!random.one_in(4),     random.between(0, 50), random.between(0, 50),
                        random.between(0, 50), random.between(0, 1),  2};
  return random_tiles(
      array, {traffic, 40, 30, 50, false, random.among({OperandMix::finite, OperandMix::special})});
}

/// Every depth after every other, around the array's height, where the spacing rules change.
Stimulus depth_pairs(const RtlParameters& array, Random& /*random*/) {
  const std::vector<uint32_t> depths{
      1, 2, std::max(array.rows - 1, 1U), array.rows, array.rows + 1, 2 * array.rows + array.cols};
  return {{}, 2 * depths.size() * depths.size(), [=](uint64_t index, Random& random) {
            const uint64_t pair = index / 2;
            const uint32_t depth =
                depths[index % 2 == 0 ? pair / depths.size() : pair % depths.size()];
            TileStimulus tile = whole_tile(array.rows, array.cols, array.datapaths.front(), depth);
            draw_preload(tile, random);
            return tile;
          }};
}

/// Every pair of `operands`, on top of each of `sums`, as tiles of depth 1.
Stimulus cross(const RtlParameters& array, DType dtype, const std::vector<uint16_t>& operands,
               const std::vector<uint32_t>& sums) {
  const uint64_t down = ceil_div(operands.size(), array.rows);
  const uint64_t across = ceil_div(operands.size(), array.cols);
  const auto lanes = [=](uint64_t step, uint32_t count) {
    std::vector<uint16_t> values(count);
    for (size_t i = 0; i < count; ++i) values[i] = operands[(step * count + i) % operands.size()];
    return values;
  };
  return {{}, down * across * sums.size(), [=](uint64_t index, Random&) {
            TileStimulus tile = whole_tile(array.rows, array.cols, dtype, 1);
            tile.a = lanes(index % down, array.rows);
            tile.b = lanes(index / down % across, array.cols);
            tile.preload.assign(size_t{array.rows} * array.cols, sums[index / down / across]);
            return tile;
          }};
}

Stimulus all_int8_pairs(const RtlParameters& array, Random& random) {
  std::vector<uint16_t> operands(256);
  std::iota(operands.begin(), operands.end(), 0);
  return cross(array, DType::int8, operands, {random.bits()});
}

PlannedTest corners(std::string_view name, DType dtype) {
  return {name, dtype, [=](const RtlParameters& array, Random&) {
            return cross(array, dtype, corner_operands(dtype), corner_sums(dtype));
          }};
}

TileStimulus hard_tile(const RtlParameters& array, DType dtype, Random& random) {
  TileStimulus tile = whole_tile(array.rows, array.cols, dtype, 1);
  while (tile.a.size() < array.rows) tile.a.push_back(draw_hard_operand(random, dtype));
  while (tile.b.size() < array.cols) tile.b.push_back(draw_hard_operand(random, dtype));
  for (const uint16_t a : tile.a) {
    for (const uint16_t b : tile.b) tile.preload.push_back(draw_hard_sum(random, dtype, a, b));
  }
  return tile;
}

PlannedTest hard_sums(std::string_view name, DType dtype) {
  return {name, dtype, [=](const RtlParameters& array, Random&) {
            return Stimulus{
                {},
                ceil_div(kHardCases, uint64_t{array.rows} * array.cols),
                [=](uint64_t, Random& random) { return hard_tile(array, dtype, random); }};
          }};
}

}  // namespace

std::span<const PlannedTest> planned_tests() {
  static const std::vector<PlannedTest> tests{
      {"depth_pairs", {}, depth_pairs},
      constrained("back_to_back", {}),
      constrained("ragged", {.ragged_percent = 70, .values = OperandMix::special}),
      constrained("shallow", {.shallow = true}),
      constrained("no_overlap", {.traffic = {.overlap = false}}),
      constrained("type_changes", {.new_type_percent = 100}),
      constrained("special_values", {.shallow = true, .values = OperandMix::special}),
      constrained("bubbles", {.traffic = {.bubble_percent = 40}}),
      constrained("back_pressure", {.traffic = {.back_pressure_percent = 50}}),
      constrained("late_preloads",
                  {.traffic = {.late_preload_percent = 50}, .preload_percent = 80}),
      constrained("resets", {.traffic = {.back_pressure_percent = 30, .reset_percent = 3}}),
      {"everything_at_once", {}, everything_at_once},
      {"int8_all_pairs", DType::int8, all_int8_pairs},
      corners("int8_corners", DType::int8),
      corners("fp16_corners", DType::fp16),
      corners("bf16_corners", DType::bf16),
      hard_sums("fp16_hard_sums", DType::fp16),
      hard_sums("bf16_hard_sums", DType::bf16),
  };
  return tests;
}

std::vector<RtlParameters> planned_arrays() {
  return {{3, 5},
          {1, 1},
          {1, 4},
          {6, 1},
          {7, 2},
          {8, 8},
          {2, 2, 1, {DType::int8}},
          {2, 2, 1, {DType::fp16}},
          {2, 2, 1, {DType::bf16}}};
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
