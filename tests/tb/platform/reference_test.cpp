// --verify is only as good as its reference, its data and its comparison.

#include "tb/reference/reference.h"

#include <gmock/gmock.h>

#include <cmath>
#include <set>

#include "sc_models/numerics/formats.h"
#include "tb/run/layer_job.h"
#include "tb/run/run.h"
#include "tests/support/tensors.h"

namespace systole {
namespace {

using test::same_bytes;
using testing::ElementsAre;

TEST(Reference, ConvolvesWithPaddingStrideDilationAndGroups) {
  // One row of five pixels, two channels, a filter for each. Windows are pixels {−1, 1} and {1, 3}.
  const ConvShape shape{
      .width = {.input = 5, .filter = 2, .stride = 2, .dilation = 2, .pad_before = 1},
      .channels = 2,
      .filters = 2,
      .groups = 2};
  const ReferenceProblem problem{
      .shape = shape, .a = {1, 10, 2, 20, 3, 30, 4, 40, 5, 50}, .b = {100, 1, 1, 0xFF}};
  EXPECT_THAT(same_bytes<int32_t>(reference_output(problem)), ElementsAre(2, -20, 204, -20));
}

TEST(Reference, AddsInOrderWithOneRoundingEach) {
  // In FP32, 2^24 + 1 + 1 stays 2^24, and 1 + 1 + 2^24 does not.
  const auto sum = [](const std::vector<uint16_t>& halves) {
    const std::vector<uint8_t> bytes = same_bytes<uint8_t>(halves);
    return same_bytes<float>(
        reference_output({GemmShape{1, 1, 3}, DType::fp16, bytes, bytes, {}, {}, DType::fp32}));
  };
  EXPECT_THAT(sum({0x6C00, 0x3C00, 0x3C00}), ElementsAre(16777216.0F));
  EXPECT_THAT(sum({0x3C00, 0x3C00, 0x6C00}), ElementsAre(16777218.0F));
}

TEST(Compare, CountsAndNamesWhatDiffers) {
  const Verdict verdict =
      compare({1, 0, 2, 0, 3, 1, 4, 9}, {1, 0, 2, 0, 3, 0, 4, 0}, DType::fp16, 2);
  EXPECT_EQ(verdict.outputs, 4);
  EXPECT_EQ(verdict.mismatches, 2);
  EXPECT_EQ(verdict.first_mismatch, "row 1, column 0 is 0x0103 and should be 0x0003");
}

template <typename Element>
std::set<Element> seeded_values(DType dtype) {
  std::vector<uint8_t> bytes(4 << 20);
  SeededTensor(dtype, 1, 0).fill(0, bytes);
  const std::vector<Element> values = same_bytes<Element>(bytes);
  return {values.begin(), values.end()};
}

TEST(SeededData, CoversItsRange) {
  EXPECT_EQ(seeded_values<int8_t>(DType::int8).size(), 256);
  const std::set<uint16_t> halves = seeded_values<uint16_t>(DType::fp16);
  EXPECT_EQ(halves.size(), 65536 - 2048);
  EXPECT_TRUE(std::ranges::all_of(
      halves, [](uint16_t bits) { return std::isfinite(fp16_to_float(bits)); }));
  EXPECT_EQ(seeded_values<uint16_t>(DType::bf16).size(), 2 * 32 * 128);
  EXPECT_EQ(seeded_values<uint8_t>(DType::e4m3).size(), 256 - 2);
  EXPECT_EQ(seeded_values<uint8_t>(DType::e5m2).size(), 256 - 8);
  const std::set<int32_t> biases = seeded_values<int32_t>(DType::int32);
  EXPECT_EQ(std::pair(*biases.begin(), *biases.rbegin()), std::pair(-32768, 32767));
}

TEST(SeededData, DependsOnSeedAndStreamButNotOnHowItIsCut) {
  const auto bytes = [](uint64_t seed, uint64_t stream, uint64_t offset, size_t count) {
    std::vector<uint8_t> result(count);
    SeededTensor(DType::int8, seed, stream).fill(offset, result);
    return result;
  };
  const std::vector<uint8_t> whole = bytes(1, 0, 0, 32);
  EXPECT_EQ(bytes(1, 0, 16, 11), std::vector(whole.begin() + 16, whole.begin() + 27));
  EXPECT_NE(bytes(2, 0, 0, 32), whole);
  EXPECT_NE(bytes(1, 1, 0, 32), whole);
}

// Outputs that were mostly saturated, zero or infinite would let a wrong sum through.
TEST(SeededData, GivesOutputsThatTellSumsApart) {
  for (const uint64_t depth : {9, 147, 4608}) {
    const auto output = [&](DType dtype) {
      return reference_output(
          LayerJob({"", GemmShape{32, 32, depth}, true}, {.dtype = dtype}, dtype, 1, 0).problem());
    };
    const auto integers = same_bytes<int8_t>(output(DType::int8));
    EXPECT_GT(std::set(integers.begin(), integers.end()).size(), 150) << depth;
    EXPECT_LT(std::ranges::count(integers, 127) + std::ranges::count(integers, -128), 200) << depth;
    for (const DType dtype : {DType::int4, DType::e4m3, DType::e5m2}) {
      const std::vector<uint8_t> bytes = output(dtype);
      EXPECT_GT(std::set(bytes.begin(), bytes.end()).size(), 60) << depth << info(dtype).name;
    }
    for (const DType dtype : {DType::fp16, DType::bf16}) {
      const auto halves = same_bytes<uint16_t>(output(dtype));
      EXPECT_GT(std::set(halves.begin(), halves.end()).size(), 500) << depth;
    }
  }
}

}  // namespace
}  // namespace systole
