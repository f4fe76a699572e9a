#include <numeric>

#include "sc_models/base/arithmetic.h"
#include "tb/cosim/test_plan.h"

namespace systole {
namespace {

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

Stimulus all_int8_pairs(const TestSize& size, Random& random) {
  std::vector<uint16_t> operands(256);
  std::iota(operands.begin(), operands.end(), 0);
  return cross(size.array, DType::int8, operands, {random.bits()});
}

PlannedTest corners(std::string_view name, DType dtype) {
  const auto stimulus = [=](const TestSize& size, Random&) {
    return cross(size.array, dtype, corner_operands(dtype), corner_sums(dtype));
  };
  return {.name = name, .stimulus = stimulus, .is_long = true, .needs = dtype};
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
  const auto stimulus = [=](const TestSize& size, Random&) {
    return Stimulus{{},
                    ceil_div(size.hard_macs, uint64_t{size.array.rows} * size.array.cols),
                    [=](uint64_t, Random& random) { return hard_tile(size.array, dtype, random); }};
  };
  return {.name = name, .stimulus = stimulus, .needs = dtype};
}

}  // namespace

std::vector<PlannedTest> arithmetic_tests() {
  return {corners("int8_corners", DType::int8),
          corners("fp16_corners", DType::fp16),
          corners("bf16_corners", DType::bf16),
          hard_sums("fp16_hard_sums", DType::fp16),
          hard_sums("bf16_hard_sums", DType::bf16),
          {"int8_all_pairs", all_int8_pairs, true, DType::int8}};
}

}  // namespace systole
