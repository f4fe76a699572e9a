#include "tb/flow/array_vectors.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <span>

#include "sc_models/spec/float_stages.h"
#include "tb/cosim/random.h"
#include "tb/cosim/stimulus.h"
#include "tb/reference/reference_formats.h"

namespace systole {
namespace {

constexpr uint32_t kValidLane = 0x10000;
/// Keeps the vectors of the largest arrays within reason.
constexpr uint32_t kDeepestTile = 128;

struct VectorTile {
  uint32_t depth = 1;
  bool has_preload = false;
  bool is_ragged = false;  ///< Each beat has lanes of its own.
  OperandMix values = OperandMix::finite;
  bool overlaps = true;
  uint32_t stall_chance = 0;  ///< Out of 256: of a bubble, a late preload row, a result not taken.
  uint32_t pause_cycles = 0;  ///< For which its first result is not taken.
};

/// What each type goes through.
std::vector<VectorTile> vector_tiles(const RtlParameters& array, DType dtype) {
  const uint32_t stages = stages_of(dtype, array.float_stages);
  // Tiles begin R cycles apart, so each of these is still open when the others have begun.
  const uint32_t deep = std::min(array.rows + 2 * stages, kDeepestTile);
  std::vector<VectorTile> tiles;
  tiles.reserve(stages + 7);
  for (uint32_t tile = 0; tile < stages; ++tile)
    tiles.push_back({.depth = deep + tile, .has_preload = tile % 2 == 1});
  // The tiles behind a pause fill the array until it takes no more.
  const uint32_t pause = 6 * array.rows + 2 * array.cols + 8 * stages;
  tiles.insert(
      tiles.end(),
      {{.depth = 1, .has_preload = true, .values = OperandMix::special, .pause_cycles = pause},
       {.depth = 2, .is_ragged = true, .values = OperandMix::special},
       {.depth = 1},
       {.depth = 3, .has_preload = true, .is_ragged = true},
       {.depth = deep, .is_ragged = true, .stall_chance = 64},
       {.depth = 5, .has_preload = true, .stall_chance = std::max(256 / (array.rows + 2), 8U)},
       {.depth = 2, .overlaps = false, .stall_chance = 128}});
  return tiles;
}

uint32_t plain_multiply_add(DType dtype, float a, float b, uint32_t sum) {
  if (dtype == DType::int8) return sum + static_cast<uint32_t>(static_cast<int32_t>(a * b));
  const float result = std::fmaf(a, b, std::bit_cast<float>(sum));
  return std::isnan(result) ? 0x7FC00000 : std::bit_cast<uint32_t>(result);
}

class ArrayVectorWriter {
 public:
  explicit ArrayVectorWriter(const RtlParameters& array) : array_(array) {}

  void add(DType dtype, const VectorTile& tile) {
    // In the order of the testbench's fields.
    add_line(
        "tiles",
        std::vector<uint32_t>{static_cast<uint32_t>(dtype), tile.depth, beats_, tile.has_preload,
                              tile.overlaps, tile.stall_chance, tile.pause_cycles},
        4);
    std::vector<uint32_t> sums(size_t{array_.rows} * array_.cols);
    if (tile.has_preload) {
      for (uint32_t& sum : sums) sum = draw_sum(random_, dtype, tile.values);
      add_rows("preloads", sums);
      ++preloads_;
    }
    for (uint32_t k = 0; k < tile.depth; ++k) add_beat(dtype, tile, sums);
    add_rows("results", sums);
    ++tiles_;
  }

  TestVectors finish() {
    return {"array_tb.sv",
            {{"Rows", array_.rows},
             {"Cols", array_.cols},
             {"FloatStages", array_.float_stages},
             {"Tiles", tiles_},
             {"Beats", beats_},
             {"Preloads", preloads_}},
            std::move(files_)};
  }

 private:
  /// The lanes of A, then those of B.
  void add_beat(DType dtype, const VectorTile& tile, std::vector<uint32_t>& sums) {
    const size_t rows = array_.rows;
    const size_t cols = array_.cols;
    std::vector<uint32_t> lanes(rows + cols);
    std::vector<float> values(rows + cols);
    for (size_t lane = 0; lane < lanes.size(); ++lane) {
      const uint32_t bits = draw_operand(random_, dtype, tile.values);
      lanes[lane] = tile.is_ragged && random_.one_in(4) ? bits : kValidLane | bits;
      values[lane] =
          static_cast<float>(reference::decode(dtype, dtype == DType::int8 ? bits & 0xFF : bits));
    }
    for (size_t i = 0; i < rows; ++i) {
      for (size_t j = 0; j < cols; ++j) {
        if ((lanes[i] & lanes[rows + j] & kValidLane) == 0) continue;
        uint32_t& sum = sums[i * cols + j];
        sum = plain_multiply_add(dtype, values[i], values[rows + j], sum);
      }
    }
    add_line("beats", lanes, 5);
    ++beats_;
  }

  void add_rows(const std::string& file, std::span<const uint32_t> sums) {
    for (size_t row = 0; row < array_.rows; ++row)
      add_line(file, sums.subspan(row * array_.cols, array_.cols), 8);
  }

  void add_line(const std::string& file, std::span<const uint32_t> words, int digits) {
    files_[file + ".hex"] += fmt::format("{:0{}x}\n", fmt::join(words, " "), digits);
  }

  const RtlParameters& array_;
  Random random_{1};
  FileTexts files_;
  uint32_t tiles_ = 0, beats_ = 0, preloads_ = 0;
};

}  // namespace

TestVectors array_vectors(const RtlParameters& array) {
  ArrayVectorWriter writer(array);
  for (const DType dtype : array.datapaths) {
    for (const VectorTile& tile : vector_tiles(array, dtype)) writer.add(dtype, tile);
  }
  return writer.finish();
}

}  // namespace systole
