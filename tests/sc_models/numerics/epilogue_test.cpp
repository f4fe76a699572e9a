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
  if (e.output == DType::fp32) return reference::fp32_bits(static_cast<float>(value));
  return reference::format_of(e.output).encode(value);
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

INSTANTIATE_TEST_SUITE_P(Simd, StoreEpilogue,
                         testing::ValuesIn(hwy::SupportedAndGeneratedTargets()), EveryTarget::name);

}  // namespace
}  // namespace systole
