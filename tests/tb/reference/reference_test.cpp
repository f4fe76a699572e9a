// --verify is only as good as its reference and its comparison.

#include "tb/reference/reference.h"

#include <gmock/gmock.h>

#include "tb/reference/verdict.h"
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
  using Halves = std::vector<uint32_t>;
  const Verdict verdict = compare(Halves{1, 2, 0x103, 0x904}, Halves{1, 2, 3, 4}, DType::fp16, 2);
  EXPECT_EQ(verdict.outputs, 4);
  EXPECT_EQ(verdict.mismatches, 2);
  EXPECT_EQ(verdict.first_mismatch, "row 1, column 0 is 0x0103 and should be 0x0003");
}

}  // namespace
}  // namespace systole
