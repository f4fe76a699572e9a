// Each rule of the MMA unit's arithmetic, on a dot product small enough to work out on paper.

#include <gtest/gtest.h>

#include <bit>
#include <cfloat>
#include <cmath>
#include <utility>
#include <vector>

#include "tests/sc_models/numerics/every_target.h"
#include "tests/sc_models/numerics/mma_problem.h"
#include "tests/sc_models/numerics/reference.h"

namespace systole::test {
namespace {

using enum DType;
using enum MmaProfile;
using Products = std::vector<std::pair<double, double>>;

constexpr uint32_t kTensorCoreNan = 0x7FFFFFFF;

uint32_t fp32_bits(double value) { return std::bit_cast<uint32_t>(static_cast<float>(value)); }
double power(int exponent) { return std::ldexp(1, exponent); }

uint32_t dot(const MmaDatapath& datapath, const Products& products, double c = 0) {
  const auto encode = [&](double value) -> uint32_t {
    if (!info(datapath.operand).is_float) return static_cast<int>(value);
    return reference::format_of(datapath.operand).encode(value);
  };
  Bits a;
  Bits b;
  for (const auto& [left, right] : products) {
    a.push_back(encode(left));
    b.push_back(encode(right));
  }
  return dot_bits(datapath, a, b, fp32_bits(c));
}

/// 2^16 - 2^16, then zeros, then a · b as product number `index`.
Products after_cancelling(size_t index, double a, double b) {
  Products products{{256, 256}, {-256, 256}};
  products.resize(index);
  products.emplace_back(a, b);
  return products;
}

void expect_block_length_and_kept_bits(const MmaDatapath& datapath, size_t length, int kept) {
  EXPECT_EQ(dot(datapath, after_cancelling(length - 1, 0x1p-6, 0x1p-6)), 0);
  EXPECT_EQ(dot(datapath, after_cancelling(length, 0x1p-6, 0x1p-6)), fp32_bits(0x1p-12));
  EXPECT_EQ(dot(datapath, after_cancelling(2, power(19 - kept), 0x1p-3)),
            fp32_bits(power(16 - kept)));
  EXPECT_EQ(dot(datapath, after_cancelling(2, power(18 - kept), 0x1p-3)), 0);
}

using MmaRules = EveryTarget;

TEST_P(MmaRules, GivesTheWorkedExamples) {
  EXPECT_EQ(dot_bits(datapath_of({v100}, fp16), {0xB9D3, 0x374C, 0xBF49, 0xBA16},
                     {0xBEEF, 0xBD5D, 0x1DCD, 0x3CCD}, 0x3F0CCEFE),
            0x3E8DE6BE);
  EXPECT_EQ(dot_bits(datapath_of({a100}, tf32), {0xBDC52000, 0x3FA08000, 0xBF280000, 0x3F572000},
                     {0x3DD70000, 0xBF9D0000, 0x3F52A000, 0x3F868000}, 0x3F418C50),
            0xBEE5E08E);
  const Bits a{0x3C00, 0xBC00, 0, 0, 0, 0, 0, 0, 0x0400};
  const Bits b{0x3C00, 0x3C00, 0, 0, 0, 0, 0, 0, 0x0400};
  EXPECT_EQ(dot_bits(datapath_of({a100}, fp16), a, b, 0), 0x31800000);
  EXPECT_EQ(dot_bits(datapath_of({h100}, fp16), a, b, 0), 0);
}

TEST_P(MmaRules, HasEachProfilesBlockLengthAndKeptBits) {
  struct Row {
    MmaProfile profile;
    std::vector<DType> operands;
    size_t block_length;
    int kept_bits;
  };
  for (const Row& row : std::vector<Row>{{v100, {fp16}, 4, 23},
                                         {a100, {fp16, bf16}, 8, 24},
                                         {a100, {tf32}, 4, 24},
                                         {ada, {fp16, bf16}, 8, 24},
                                         {ada, {tf32}, 4, 24},
                                         {ada, {e4m3, e5m2}, 16, 13},
                                         {h100, {fp16, bf16}, 16, 25},
                                         {h100, {tf32}, 8, 25},
                                         {h100, {e4m3, e5m2}, 32, 13},
                                         {b200, {fp16, bf16}, 16, 25},
                                         {b200, {tf32}, 8, 25}}) {
    for (const DType operand : row.operands) {
      SCOPED_TRACE(testing::Message() << static_cast<int>(row.profile) << info(operand).name);
      expect_block_length_and_kept_bits(datapath_of({row.profile}, operand), row.block_length,
                                        row.kept_bits);
    }
  }
}

TEST_P(MmaRules, CutsTermsAndSumsTowardZero) {
  const MmaDatapath half = datapath_of({h100}, fp16);
  EXPECT_EQ(dot(half, {{-0x1p-13, 0x1p-13}}, 1), fp32_bits(1));
  EXPECT_EQ(dot(half, {{-0x1p-13, 0x1p-12}}, 1), fp32_bits(1 - 0x1p-24));
  EXPECT_EQ(dot(half, {{-0x3p-13, 0x1p-12}}, -1), bits(-1));
  const MmaDatapath byte = datapath_of({h100}, e4m3);
  EXPECT_EQ(dot(byte, {{1, 1}}, 1 + 0x1p-12), fp32_bits(2 + 0x1p-12));
  EXPECT_EQ(dot(byte, {{1, 1}}, 1 + 0x1p-13), fp32_bits(2));
}

TEST_P(MmaRules, NormalisesNeitherProductsNorSubnormals) {
  EXPECT_EQ(dot(datapath_of({h100}, fp16), {{1.5, 1.5}, {-1.5, 1.5}}, 0x1p-25), fp32_bits(0x1p-25));
  for (const DType operand : {fp16, bf16, tf32, e4m3, e5m2}) {
    const MmaDatapath datapath = datapath_of({h100}, operand);
    const reference::Format& format = reference::format_of(operand);
    const double tiny = format.magnitude(1);
    const double unit = 256 * power(1 - format.bias - static_cast<int>(datapath.kept_bits));
    EXPECT_EQ(dot(datapath, {{tiny, 256}}, 1.5 * unit), fp32_bits(256 * tiny + unit));
  }
}

TEST_P(MmaRules, AlignsWithoutZerosAndNoLowerThanTheLeastExponent) {
  EXPECT_EQ(dot(datapath_of({h100}, bf16), {{0, 0x1p127}}, 0x1p-100), fp32_bits(0x1p-100));
  for (const auto& [profile, last_kept] : {std::pair{a100, -156}, {h100, -158}}) {
    const MmaDatapath datapath = datapath_of({profile}, bf16);
    EXPECT_EQ(dot(datapath, {{0x1p-49, 0x1p-100}, {-power(last_kept + 100), 0x1p-100}}), 0);
    EXPECT_EQ(dot(datapath, {{0x1p-49, 0x1p-100}, {-power(last_kept + 99), 0x1p-100}}), 1);
  }
}

TEST_P(MmaRules, AddsInMoreThan32Bits) {
  const double most = 2 - 0x1p-10;
  EXPECT_EQ(dot(datapath_of({h100}, fp16), Products(16, {most, most}), 1.5),
            fp32_bits(16 * most * most + 1.5));
}

TEST_P(MmaRules, OverflowsOnlyAtTheEndOfABlock) {
  const MmaDatapath datapath = datapath_of({h100, 2}, bf16);
  const std::pair up{0x1p100, 0x1p100};
  const std::pair down{-0x1p100, 0x1p100};
  EXPECT_EQ(dot(datapath, {up, down}), 0);
  EXPECT_EQ(dot(datapath, {down, {0, 0}, up, up}), bits(-INFINITY));
  EXPECT_EQ(dot(datapath, {{0x1p103, 1}}, FLT_MAX), fp32_bits(FLT_MAX));
  EXPECT_EQ(dot(datapath, {{0x1p104, 1}}, FLT_MAX), fp32_bits(INFINITY));
}

TEST_P(MmaRules, PropagatesInfinitiesAndNan) {
  for (const MmaDatapath& datapath : {datapath_of({a100}, fp16), datapath_of({b200}, e5m2)}) {
    EXPECT_EQ(dot(datapath, {{INFINITY, -1}, {256, 256}}), bits(-INFINITY));
    EXPECT_EQ(dot(datapath, {{INFINITY, 0}}), kTensorCoreNan);
    EXPECT_EQ(dot(datapath, {{INFINITY, 1}}, -INFINITY), kTensorCoreNan);
    EXPECT_EQ(dot(datapath, {{0, NAN}}), kTensorCoreNan);
    EXPECT_EQ(dot(datapath, {{1, 1}}, NAN), kTensorCoreNan);
  }
  EXPECT_EQ(dot(datapath_of({ieee}, e4m3), {{0, NAN}}), 0x7FC00000);
  EXPECT_EQ(dot(datapath_of({h100}, int8), {{1, 1}}, -NAN), 0x7FC00000);
}

TEST_P(MmaRules, HasNegativeZeroOnlyInIeeeChains) {
  EXPECT_EQ(dot(datapath_of({h100}, bf16), {{-0.0, 1}}, -0.0), 0);
  EXPECT_EQ(dot(datapath_of({h100}, bf16), {{-0x1p-50, 0x1p-100}}), 0);
  EXPECT_EQ(dot(datapath_of({h100}, int8), Products(32, {0, -1}), -0.0), 0);
  EXPECT_EQ(dot(datapath_of({ieee}, tf32), {{-0.0, 1}}, -0.0), 0x80000000);
}

TEST_P(MmaRules, RunsFp8OnB200AsTwoBlocksAndThenAddsC) {
  const MmaDatapath datapath = datapath_of({b200}, e5m2);
  for (size_t k = 2; k < 34; ++k) {
    const bool in_first_block = k < 32 && k % 4 < 2;
    EXPECT_EQ(dot(datapath, after_cancelling(k, 0x1p-6, 0x1p-6)),
              in_first_block ? 0 : fp32_bits(0x1p-12));
  }
  EXPECT_EQ(dot(datapath, {{0x3p-13, 0x1p-12}}, 1), fp32_bits(1 + 0x1p-23));
}

TEST_P(MmaRules, FollowsAnArchitectsChanges) {
  expect_block_length_and_kept_bits(datapath_of({h100, 5, 17}, fp16), 5, 17);
  expect_block_length_and_kept_bits(datapath_of({.profile = b200, .result_bits = 23}, e4m3), 32,
                                    25);
  EXPECT_EQ(dot(datapath_of({.result_bits = 2}, fp16), {{15, 1}}), fp32_bits(14));
  EXPECT_EQ(dot(datapath_of({.kept_bits = 40}, fp16), after_cancelling(2, 0x3p-13, 0x1p-12)),
            fp32_bits(0x1p-24));
  EXPECT_EQ(dot(datapath_of({ieee, 4, 2, 2}, fp16), {{15, 1}}), fp32_bits(15));
}

TEST_P(MmaRules, RoundsToNearestEvenOnRequest) {
  const MmaDatapath datapath = datapath_of({.rounding = MmaRounding::nearest_even}, bf16);
  EXPECT_EQ(dot(datapath, {{0x3p-25, 1}}, 1), fp32_bits(1 + 0x1p-23));
  EXPECT_EQ(dot(datapath, {{0x1p-24, 1}}, 1), fp32_bits(1));
  EXPECT_EQ(dot(datapath, {{0x3p-24, 1}}, 1), fp32_bits(1 + 0x1p-22));
  EXPECT_EQ(dot(datapath, {{0x5p-26, 1}}, 1), fp32_bits(1));  // Cut to a tie as it is aligned.
  EXPECT_EQ(dot(datapath, {{0x1p103, 1}}, FLT_MAX), fp32_bits(INFINITY));
  EXPECT_EQ(dot(datapath, {{-0x1p-50, 0x1p-100}}), 0);
  EXPECT_EQ(dot(datapath, {{-0x3p-51, 0x1p-100}}), 0x80000001);
}

TEST_P(MmaRules, WrapsIntegersOrRoundsThemOnceIn32) {
  for (const DType operand : {int8, int4}) {
    EXPECT_EQ(dot_bits(datapath_of({v100}, operand, int32), {0xF8}, {0xF8}, 0x7FFFFFFF),
              0x8000003F);
    const MmaDatapath datapath = datapath_of({v100}, operand);
    EXPECT_EQ(dot(datapath, Products(3, {1, 1}), 0x1p24), fp32_bits(0x1p24 + 4));
    Products products(33);
    products[0] = products[31] = {1, 1};
    EXPECT_EQ(dot(datapath, products, 0x1p24), fp32_bits(0x1p24 + 2));
    std::swap(products[31], products[32]);
    EXPECT_EQ(dot(datapath, products, 0x1p24), fp32_bits(0x1p24));
  }
}

INSTANTIATE_TEST_SUITE_P(Simd, MmaRules, testing::ValuesIn(hwy::SupportedAndGeneratedTargets()),
                         EveryTarget::name);

TEST(MmaDatapath, RefusesWhatAProfileLacks) {
  for (const DType operand : {bf16, tf32, e4m3, e5m2}) {
    EXPECT_FALSE(mma_datapath({v100}, operand, fp32));
  }
  EXPECT_FALSE(mma_datapath({a100}, e4m3, fp32));
  EXPECT_FALSE(mma_datapath({a100}, e5m2, fp32));
  EXPECT_FALSE(mma_datapath({h100}, fp32, fp32));
  EXPECT_FALSE(mma_datapath({ieee}, int16, int32));
  EXPECT_FALSE(mma_datapath({ieee}, int32, int32));
  EXPECT_FALSE(mma_datapath({h100}, fp16, int32));
  EXPECT_FALSE(mma_datapath({h100}, int8, fp16));
}

}  // namespace
}  // namespace systole::test
