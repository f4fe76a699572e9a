#include "sc_models/numerics/mac.h"

#include <gtest/gtest.h>

#include <random>

#include "tests/sc_models/numerics/reference.h"

namespace systole {
namespace {

template <DType Operand>
void expect_reference_bits() {
  std::mt19937 random(1);
  for (int i = 0; i < 500'000; ++i) {
    constexpr uint32_t kMask = Operand == DType::fp32 ? ~0U : 0xFFFF;
    const auto a = static_cast<uint32_t>(random() & kMask);
    const auto b = static_cast<uint32_t>(random() & kMask);
    // Keeps a random number of the product's leading bits, so that terms overlap, tie and cancel.
    auto sum = static_cast<uint32_t>(random());
    sum >>= random() % 32;
    sum ^= reference::mac(Operand, a, b, 0) ^ (i % 2 == 0 ? 0 : 0x80000000);
    ASSERT_EQ(mac<Operand>(a, b, sum), reference::mac(Operand, a, b, sum))
        << std::hex << a << " * " << b << " + " << sum;
  }
}

TEST(Mac, Int8MatchesTheReference) { expect_reference_bits<DType::int8>(); }
TEST(Mac, Int16MatchesTheReference) { expect_reference_bits<DType::int16>(); }
TEST(Mac, Fp32MatchesFma) { expect_reference_bits<DType::fp32>(); }
TEST(Mac, Fp16MatchesFma) { expect_reference_bits<DType::fp16>(); }
TEST(Mac, Bf16MatchesFma) { expect_reference_bits<DType::bf16>(); }

TEST(Mac, Int8IsSignedAndWraps) {
  EXPECT_EQ(mac<DType::int8>(0x80, 0x80, 0), 16384);
  EXPECT_EQ(mac<DType::int8>(0xFF, 0x02, 0), 0xFFFFFFFE);
  EXPECT_EQ(mac<DType::int8>(0x01, 0x01, 0x7FFFFFFF), 0x80000000);
}

TEST(Mac, Bf16ProductIsNotRoundedOnItsOwn) {
  // 2^127 * 2 - 2^127, though the product overflows FP32.
  EXPECT_EQ(mac<DType::bf16>(0x7F00, 0x4000, 0xFF000000), 0x7F000000);
  // 2^-75 * 2^-75 + 2^-149 is a tie that rounds up, though the product underflows FP32.
  EXPECT_EQ(mac<DType::bf16>(0x1A00, 0x1A00, 0x00000001), 0x00000002);
}

TEST(Mac, FollowsIeeeOnZerosAndHasOneNan) {
  EXPECT_EQ(mac<DType::fp16>(0x8000, 0x3C00, 0x80000000), 0x80000000);
  EXPECT_EQ(mac<DType::fp16>(0x8000, 0x3C00, 0x00000000), 0x00000000);
  EXPECT_EQ(mac<DType::fp16>(0x7C00, 0x0000, 0x00000000), 0x7FC00000);
  EXPECT_EQ(mac<DType::fp16>(0x3C00, 0x3C00, 0xFF812345), 0x7FC00000);
}

}  // namespace
}  // namespace systole
