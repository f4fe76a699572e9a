#include "sc_models/numerics/epilogue.h"

#include <gtest/gtest.h>

#include <bit>
#include <cmath>
#include <cstring>
#include <random>
#include <span>
#include <vector>

#include "tests/sc_models/numerics/every_target.h"
#include "tests/sc_models/numerics/fenced_array.h"
#include "tests/sc_models/numerics/reference.h"

namespace systole {
namespace {

using Bits = std::vector<uint32_t>;

uint32_t bits(float value) { return std::bit_cast<uint32_t>(value); }

/// Rounds to nearest even and saturates to an integer type, whose sign then fills its bytes.
uint32_t plain_integer(double value, DType type) {
  if (std::isnan(value)) return 0;
  const int64_t limit = int64_t{1} << (info(type).bits - 1);
  value = std::fmin(std::fmax(value, -limit), limit - 1);
  const auto whole = static_cast<int64_t>(value - std::remainder(value, 1));
  return static_cast<uint32_t>(whole & ((int64_t{1} << 8 * bytes_of(type)) - 1));
}

uint32_t plain_finish(const Epilogue& e, uint32_t sum, const uint32_t* bias) {
  double value = std::bit_cast<float>(sum);
  if (e.sum == DType::int32) {
    value = static_cast<int32_t>(sum + (bias ? *bias : 0));
  } else if (bias) {
    value = std::bit_cast<float>(sum) + std::bit_cast<float>(*bias);
  }
  if (e.sum != DType::int32 || e.output != DType::int32 || e.scale != 1) {
    value = static_cast<float>(value) * e.scale;
  }
  if (e.relu && std::signbit(value) && !std::isnan(value)) value = 0;
  if (value > e.ceiling) value = e.ceiling;
  if (!info(e.output).is_float) return plain_integer(value, e.output);
  return reference::encode_float(e.output, value);
}

/// The bits of each output. The block is as wide as `bias`, or one row if there is none.
Bits finish(const Epilogue& e, const Bits& sums, const Bits& bias = {}) {
  const size_t cols = bias.empty() ? sums.size() : bias.size();
  const size_t size = bytes_of(e.output);
  const FencedArray fenced_sums(std::as_bytes(std::span(sums)));
  const FencedArray out(std::vector<std::byte>(sums.size() * size, std::byte{0xA5}));
  apply_epilogue(e, fenced_sums.data<uint32_t>(), {bias.empty() ? nullptr : bias.data()},
                 sums.size() / cols, cols, out.data());
  Bits result(sums.size());
  for (size_t i = 0; i < sums.size(); ++i) {
    std::memcpy(&result[i], out.data<std::byte>() + i * size, size);
  }
  return result;
}

void expect_plain_bits(const Epilogue& e, const Bits& sums, const Bits& bias = {}) {
  const Bits result = finish(e, sums, bias);
  for (size_t i = 0; i < sums.size(); ++i) {
    ASSERT_EQ(result[i], plain_finish(e, sums[i], bias.empty() ? nullptr : &bias[i % bias.size()]))
        << info(e.sum).name << " to " << info(e.output).name << ", scale " << e.scale << ", relu "
        << e.relu << ", " << bias.size() << " biases, sum " << std::hex << sums[i];
  }
}

/// Repeats the sum so that it passes through both a whole vector and the rest of a row.
void expect_output(const Epilogue& e, uint32_t sum, uint32_t expected) {
  EXPECT_EQ(finish(e, Bits(17, sum)), Bits(17, expected)) << std::hex << sum;
}

/// Values of every size and both signs, with many near the range of INT8.
Bits random_sums(DType type, size_t count, std::mt19937& random) {
  Bits sums(count);
  for (uint32_t& sum : sums) {
    sum = static_cast<uint32_t>(random());
    const int32_t whole = static_cast<int32_t>(sum) >> random() % 32;
    if (random() % 4 == 0) continue;
    sum = type == DType::int32 ? whole : bits(static_cast<float>(whole) / 4);
  }
  return sums;
}

using StoreEpilogue = EveryTarget;

TEST_P(StoreEpilogue, AddsBiasThenScalesThenRectifies) {
  const Epilogue e{DType::int32, DType::int8, -0.5F, true};
  EXPECT_EQ(finish(e, {0, 0, -10U, -300U}, {-4U, 6}), (Bits{2, 0, 7, 127}));
}

TEST_P(StoreEpilogue, FinishesEveryRowWithoutBias) {
  const Bits sums{1, 2, 3, 4, 5, 6};
  Bits out(6);
  apply_epilogue({.scale = 2}, sums.data(), {}, 3, 2, out.data());
  EXPECT_EQ(out, (Bits{2, 4, 6, 8, 10, 12}));
}

TEST_P(StoreEpilogue, KeepsInt32ExactAtScaleOne) {
  expect_output({}, 0x7FFFFFF1, 0x7FFFFFF1);
  expect_output({.relu = true}, -1U, 0);
  expect_output({.scale = 2}, 0x01000001, 0x02000000);
  EXPECT_EQ(finish({}, Bits(17, 0x7FFFFFFF), Bits(17, 1)), Bits(17, 0x80000000));
}

TEST_P(StoreEpilogue, RoundsIntegersToEvenAndSaturates) {
  const Epilogue halve{DType::int32, DType::int8, 0.5F};
  expect_output(halve, 5, 2);
  expect_output(halve, 7, 4);
  expect_output(halve, -5U, 0xFE);
  expect_output(halve, 255, 127);
  expect_output(halve, -1000U, 0x80);
  expect_output({DType::int32, DType::int4}, 8, 7);
  expect_output({DType::int32, DType::int4}, -9U, 0xF8);
  expect_output({DType::fp32, DType::int8}, bits(INFINITY), 127);
  expect_output({DType::fp32, DType::int32}, bits(0x1p31F), 0x7FFFFFFF);
  expect_output({DType::fp32, DType::int32}, bits(-INFINITY), 0x80000000);
}

TEST_P(StoreEpilogue, AddsAZeroPointAfterRoundingAndBeforeSaturating) {
  const Epilogue halve{.output = DType::int8, .scale = 0.5F, .zero = -101};
  expect_output(halve, 5, 256 - 99);
  expect_output(halve, 7, 256 - 97);
  expect_output(halve, 455, 127);
  expect_output(halve, 453, 125);
  expect_output(halve, -57U, 0x80);
  expect_output({.output = DType::int8, .relu = true, .zero = 9}, -5U, 9);
}

TEST_P(StoreEpilogue, KeepsNegativeZeroUnlessRectified) {
  expect_output({DType::fp32, DType::fp32}, bits(-0.0F), 0x80000000);
  expect_output({DType::fp32, DType::fp32, 1, true}, bits(-0.0F), 0);
}

TEST_P(StoreEpilogue, LowersToTheCeilingLastAndLeavesNan) {
  const Epilogue relu6{DType::fp32, DType::fp32, 2, true, 6};
  expect_output(relu6, bits(2.5F), bits(5));
  expect_output(relu6, bits(3.5F), bits(6));
  expect_output(relu6, bits(INFINITY), bits(6));
  expect_output(relu6, bits(NAN), 0x7FC00000);
  expect_output({.ceiling = 0x1p30F}, 0x3FFFFFF1, 0x3FFFFFF1);
  expect_output({.ceiling = 0x1p30F}, 0x40000001, 0x40000000);
}

TEST_P(StoreEpilogue, GivesEachTypeItsOneNan) {
  for (const bool relu : {false, true}) {
    expect_output({DType::fp32, DType::fp32, 1, relu}, 0xFFFFFFFF, 0x7FC00000);
    expect_output({DType::fp32, DType::fp16, 1, relu}, 0xFFFFFFFF, 0x7E00);
    expect_output({DType::fp32, DType::bf16, 1, relu}, 0xFFFFFFFF, 0x7FC0);
    expect_output({DType::fp32, DType::int32, 1, relu}, 0xFFFFFFFF, 0);
    expect_output({DType::fp32, DType::int8, 1, relu}, 0xFFFFFFFF, 0);
  }
}

TEST_P(StoreEpilogue, RoundsAroundEveryFloatTie) {
  for (const DType output : {DType::fp16, DType::bf16, DType::e4m3, DType::e5m2}) {
    const reference::Format& format = reference::format_of(output);
    Bits sums;
    Bits expected;
    for (int below = 0; below < format.infinity; ++below) {
      const uint32_t tie =
          bits(static_cast<float>((format.magnitude(below) + format.magnitude(below + 1)) / 2));
      sums.insert(sums.end(), {tie - 1, tie, tie + 1});
      expected.insert(expected.end(), {format.stored(below), format.stored(below + below % 2),
                                       format.stored(below + 1)});
    }
    EXPECT_EQ(finish({DType::fp32, output}, sums), expected);
  }
}

TEST_P(StoreEpilogue, MatchesThePlainStepsInEveryCombination) {
  std::mt19937 random(1);
  for (const DType sum : {DType::int32, DType::fp32}) {
    for (const Format& output : kDTypes) {
      for (const float scale : {1.0F, 0.5F, -0.0137F, 0.0F, 1e-40F, 1e30F}) {
        for (const bool relu : {false, true}) {
          const Epilogue e{sum, output.type, scale, relu,
                           std::array{INFINITY, INFINITY, 6.5F, -3.F}[random() % 4]};
          const size_t cols = 1 + random() % 70;
          const Bits sums = random_sums(sum, 9 * cols, random);
          expect_plain_bits(e, sums);
          expect_plain_bits(e, sums, random_sums(sum, cols, random));
        }
      }
    }
  }
}

TEST_P(StoreEpilogue, RoundsMxfp4ToEvenAndSaturates) {
  const Epilogue e{DType::fp32, DType::mxfp4};
  const std::array ties{0.25F, 0.75F, 1.25F, 1.75F, 2.5F, 3.5F, 5.0F};
  for (uint32_t below = 0; below < ties.size(); ++below) {
    expect_output(e, bits(ties[below]) - 1, below);
    expect_output(e, bits(ties[below]), below + below % 2);
    expect_output(e, bits(-ties[below]) + 1, 8 + below + 1);
  }
  expect_output(e, bits(-INFINITY), 15);
  expect_output(e, bits(NAN), 0);
}

TEST_P(StoreEpilogue, RoundsAfterEachScaleAndAfterTheShift) {
  constexpr size_t kRows = 5;
  constexpr size_t kCols = 37;
  std::mt19937 random(1);
  const auto floats = [&](size_t count) {
    std::vector<float> values(count);
    for (float& value : values) value = static_cast<float>(random() % 20'001) / 7001 - 1.4F;
    return values;
  };
  const Bits sums = random_sums(DType::int32, kRows * kCols, random);
  const std::vector<float> cols = floats(kCols);
  const std::vector<float> rows = floats(kRows);
  const std::vector<float> shift = floats(kCols);
  Bits out(sums.size());
  apply_epilogue({DType::int32, DType::fp32, 0.3F}, sums.data(),
                 {nullptr, cols.data(), rows.data(), shift.data()}, kRows, kCols, out.data());
  for (size_t i = 0; i < sums.size(); ++i) {
    const auto sum = static_cast<float>(static_cast<int32_t>(sums[i]));
    ASSERT_EQ(out[i], bits(sum * 0.3F * cols[i % kCols] * rows[i / kCols] + shift[i % kCols])) << i;
  }
}

/// Of one value, which passes through both a whole vector and the rest of a row.
bool clips(const Epilogue& e, float value) {
  Bits out(17);
  const uint64_t count = apply_epilogue(e, Bits(17, bits(value)).data(), {}, 1, 17, out.data());
  EXPECT_EQ(count % 17, 0) << value;
  return count > 0;
}

TEST_P(StoreEpilogue, ClipsFromWhereTheRoundedValueNoLongerFits) {
  struct Limits {
    DType type;
    float above, below;  ///< The nearest that are clipped.
  };
  const auto past = [](float tie) { return std::nextafter(tie, 2 * tie); };
  for (const auto& [type, above, below] : {Limits{DType::int4, 7.5F, past(-8.5F)},
                                           {DType::int8, 127.5F, past(-128.5F)},
                                           {DType::int16, 32767.5F, past(-32768.5F)},
                                           {DType::int32, 0x1p31F, past(-0x1p31F)},
                                           {DType::mxfp4, 7, -7},
                                           {DType::e4m3, past(464), past(-464)},
                                           {DType::e5m2, 61440, -61440},
                                           {DType::fp16, 65520, -65520}}) {
    SCOPED_TRACE(info(type).name);
    const Epilogue e{DType::fp32, type};
    for (const float value : {above, below, 3e38F}) EXPECT_TRUE(clips(e, value));
    for (const float value :
         {std::nextafter(above, 0.F), std::nextafter(below, 0.F), INFINITY, -INFINITY, NAN})
      EXPECT_FALSE(clips(e, value)) << value;
  }
  EXPECT_TRUE(clips({DType::fp32, DType::bf16}, 0x1.FFp127F));
  EXPECT_FALSE(clips({DType::fp32, DType::bf16}, 0x1.FEFFFEp127F));
  EXPECT_FALSE(clips({DType::fp32, DType::fp32}, 0x1.FFFFFEp127F));
}

TEST_P(StoreEpilogue, DoesNotClipWhatAReluCeilingOrMaskAsksFor) {
  EXPECT_FALSE(clips({DType::fp32, DType::int8, 1, true}, -1000));
  EXPECT_FALSE(clips({DType::fp32, DType::int8, 1, false, 100}, 1000));
  EXPECT_FALSE(clips({DType::fp32, DType::fp16}, -1e9));
  EXPECT_FALSE(clips({DType::fp32, DType::bf16}, -0x1.FFFFFEp127F));
  EXPECT_TRUE(clips({DType::fp32, DType::int8}, -1e9)) << "-128 hides nothing";
}

INSTANTIATE_TEST_SUITE_P(Simd, StoreEpilogue,
                         testing::ValuesIn(hwy::SupportedAndGeneratedTargets()), EveryTarget::name);

}  // namespace
}  // namespace systole
