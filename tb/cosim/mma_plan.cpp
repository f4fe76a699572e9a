#include "tb/cosim/mma_plan.h"

#include <algorithm>
#include <array>

#include "sc_models/base/arithmetic.h"
#include "tb/cosim/stimulus.h"

namespace systole {
namespace {

constexpr uint32_t kLongStallCycles = 3000;

void take_first(std::vector<uint8_t>& valid, uint64_t count) {
  for (size_t lane = 0; lane < valid.size(); ++lane) valid[lane] = lane < count ? 1 : 0;
}

/// The parts take the unit's types in turn, so that each comes soon, and no two neighbours agree.
MmaStimulus every_type(const MmaParameters& unit, uint64_t beats, MmaValues values, bool is_ragged,
                       const MmaTraffic& traffic = {}) {
  return {traffic, beats,
          [=, types = arithmetics_of(unit)](uint64_t index, Random& random,
                                            std::vector<MmaPart>& parts) {
            for (size_t way = 0; way < parts.size(); ++way)
              draw_part(random, unit, types[(index + way) % types.size()], values, is_ragged,
                        parts[way]);
          }};
}

MmaStimulus anything(const MmaParameters& unit, uint64_t beats, const MmaTraffic& traffic) {
  return {traffic, beats,
          [=, types = arithmetics_of(unit)](uint64_t, Random& random, std::vector<MmaPart>& parts) {
            for (MmaPart& part : parts) {
              const Arithmetic& type = types[random.bits() % types.size()];
              draw_part(random, unit, type,
                        random.among({MmaValues::plain, MmaValues::hard, MmaValues::special}), true,
                        part);
            }
          }};
}

/// One product at a time, in every place of every type: each multiplier on its own.
MmaStimulus lone_products(const MmaTestSize& size, Random& /*random*/) {
  const MmaParameters unit = size.unit;
  std::vector<std::pair<Arithmetic, uint32_t>> places;
  for (const Arithmetic& type : arithmetics_of(unit)) {
    for (uint32_t k = 0; k < fragment::depth(type.dtype); ++k) places.emplace_back(type, k);
  }
  return {{}, 3 * places.size(), [=](uint64_t index, Random& random, std::vector<MmaPart>& parts) {
            const auto& [type, place] = places[index % places.size()];
            for (MmaPart& part : parts) {
              draw_part(random, unit, type, static_cast<MmaValues>(index / places.size()), false,
                        part);
              for (MmaVector& vector : part.a) {
                const uint32_t kept = element_of(vector, type.dtype, place);
                vector = {};
                set_element(vector, type.dtype, place, kept);
              }
            }
          }};
}

}  // namespace

std::span<const MmaTest> mma_tests() {
  using enum MmaValues;
  using Size = const MmaTestSize&;
  static const auto tests = std::to_array<MmaTest>({
      {"whole_parts",
       [](Size size, Random&) { return every_type(size.unit, size.beats / 4, plain, false); }},
      {"ragged_parts",
       [](Size size, Random&) { return every_type(size.unit, size.beats / 2, plain, true); }},
      {"everything_at_once",
       [](Size size, Random&) {
         return anything(size.unit, size.beats, {10, 4, 2 * size.unit.pipeline_cycles + 4, 2});
       }},
      {"special_values",
       [](Size size, Random&) { return every_type(size.unit, 2 * size.beats, special, true); }},
      {"hard_sums",
       [](Size size, Random&) { return every_type(size.unit, 8 * size.beats, hard, false); }},
      {"hard_ragged_sums",
       [](Size size, Random&) { return every_type(size.unit, 4 * size.beats, hard, true); }},
      {"bubbles",
       [](Size size, Random& random) {
         return anything(size.unit, size.beats / 4, {random.between(20, 90)});
       },
       true},
      {"back_pressure",
       [](Size size, Random& random) {
         return anything(size.unit, size.beats / 2 + 4 * uint64_t{size.unit.pipeline_cycles},
                         {0, random.between(30, 90), 3});
       },
       true},
      {"long_stalls",
       [](Size size, Random&) {
         return anything(size.unit, 2 * size.unit.pipeline_cycles + 40, {0, 5, kLongStallCycles});
       },
       true},
      {"resets",
       [](Size size, Random&) {
         return anything(size.unit, size.beats, {5, 20, size.unit.pipeline_cycles + 2, 3});
       },
       true},
      {"chained_sums",
       [](Size size, Random& random) {
         const std::vector<Arithmetic> types = arithmetics_of(size.unit);
         return mma_gemm_stimulus(
             size.unit, {random.between(1, 16), random.between(1, 8), random.between(130, 300)},
             types[random.bits() % types.size()]);
       },
       true},
      {"lone_products", lone_products, true},
  });
  return tests;
}

std::vector<Arithmetic> arithmetics_of(const MmaParameters& unit) {
  std::vector<Arithmetic> types;
  for (const Format& format : kDTypes) {
    if (!unit.has(format.type)) continue;
    types.push_back({Unit::mma, format.type});
    if (!format.is_float) types.push_back({Unit::mma, format.type, true});
  }
  return types;
}

void draw_part(Random& random, const MmaParameters& unit, const Arithmetic& arithmetic,
               MmaValues values, bool is_ragged, MmaPart& part) {
  const uint32_t depth = fragment::depth(arithmetic.dtype);
  part.dtype = arithmetic.dtype;
  part.float_sums = info(part.dtype).is_float ? random.one_in(2) : arithmetic.float_sums;
  part.depth =
      is_ragged ? random.among({depth, random.between(1, depth), random.between(1, 3)}) : depth;
  for (auto* valid : {&part.row_valid, &part.col_valid}) {
    take_first(*valid, valid->size());
    if (is_ragged && random.one_in(3)) draw_lanes(random, *valid);
  }
  draw_values(random, values, unit.arithmetic, part);
}

MmaStimulus mma_gemm_stimulus(const MmaParameters& unit, const GemmShape& shape,
                              const Arithmetic& arithmetic) {
  const MmaShape lanes = unit.shape;
  const uint64_t depth = fragment::depth(arithmetic.dtype);
  const uint64_t down = ceil_div(shape.m, fragment::kRows) * (fragment::kRows / lanes.rows);
  const uint64_t across = ceil_div(shape.n, fragment::kCols) * (fragment::kCols / lanes.cols);
  const uint64_t step_beats = ceil_div(down * across, lanes.ways);
  const uint64_t steps = ceil_div(shape.k, depth);
  const auto beat = [=](uint64_t index, Random& random, std::vector<MmaPart>& parts) {
    for (size_t way = 0; way < parts.size(); ++way) {
      MmaPart& part = parts[way];
      const uint64_t place = index % step_beats * lanes.ways + way;
      draw_part(random, unit, arithmetic, MmaValues::plain, false, part);
      part.depth = static_cast<uint32_t>(std::min(depth, shape.k - index / step_beats * depth));
      take_first(part.row_valid, shape.m - std::min(shape.m, place / across * lanes.rows));
      take_first(part.col_valid, shape.n - std::min(shape.n, place % across * lanes.cols));
    }
  };
  return {{}, steps * step_beats, beat, steps > 1 ? step_beats : 0};
}

}  // namespace systole
