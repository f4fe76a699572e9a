#include "sc_models/numerics/matmul.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <random>
#include <span>
#include <vector>

#include "tests/sc_models/numerics/every_target.h"
#include "tests/sc_models/numerics/fenced_array.h"
#include "tests/sc_models/numerics/reference.h"

namespace systole {
namespace {

constexpr std::array kOperands{DType::int8, DType::fp16, DType::bf16, DType::int16, DType::fp32};

/// A multiplication whose matrices have `gap` unused elements between rows, and none at the end.
struct Problem {
  DType dtype;
  size_t m, n, k, gap = 0;
  bool accumulate = false;
  std::vector<uint32_t> a = std::vector<uint32_t>(m * (k + gap) - gap);
  std::vector<uint32_t> b = std::vector<uint32_t>(k * (n + gap) - gap);
  std::vector<uint32_t> sums = std::vector<uint32_t>(m * (n + gap) - gap);
};

std::vector<uint32_t> plain_loop(const Problem& p) {
  std::vector<uint32_t> sums = p.sums;
  for (size_t row = 0; row < p.m; ++row) {
    for (size_t col = 0; col < p.n; ++col) {
      uint32_t& sum = sums[row * (p.n + p.gap) + col];
      if (!p.accumulate) sum = 0;
      for (size_t k = 0; k < p.k; ++k) {
        sum = reference::mac(p.dtype, p.a[row * (p.k + p.gap) + k], p.b[k * (p.n + p.gap) + col],
                             sum);
      }
    }
  }
  return sums;
}

FencedArray operand_in_memory(DType dtype, const std::vector<uint32_t>& values) {
  const size_t size = bytes_of(dtype);
  std::vector<std::byte> bytes(values.size() * size);
  for (size_t i = 0; i < values.size(); ++i) std::memcpy(&bytes[i * size], &values[i], size);
  return FencedArray(bytes);
}

class Matmul : public EveryTarget {
 protected:
  /// The sums after one call of the kernel for every `slice` values of k.
  std::vector<uint32_t> run(const Problem& p, size_t slice = 1'000'000) {
    const FencedArray a = operand_in_memory(p.dtype, p.a);
    const FencedArray b = operand_in_memory(p.dtype, p.b);
    const FencedArray sums(std::as_bytes(std::span(p.sums)));
    for (size_t k = 0; k < p.k; k += slice) {
      kernel_.run({.dtype = p.dtype,
                   .m = p.m,
                   .n = p.n,
                   .k = std::min(slice, p.k - k),
                   .a = a.data<std::byte>() + k * bytes_of(p.dtype),
                   .a_pitch = p.k + p.gap,
                   .b = b.data<std::byte>() + k * (p.n + p.gap) * bytes_of(p.dtype),
                   .b_pitch = p.n + p.gap,
                   .sums = sums.data<uint32_t>(),
                   .sums_pitch = p.n + p.gap,
                   .accumulate = p.accumulate || k > 0});
    }
    return {sums.data<uint32_t>(), sums.data<uint32_t>() + p.sums.size()};
  }

  void expect_plain_bits(const Problem& p) {
    EXPECT_EQ(run(p), plain_loop(p)) << info(p.dtype).name << ' ' << p.m << 'x' << p.n << 'x' << p.k
                                     << ", gap " << p.gap << ", accumulate " << p.accumulate;
  }

  size_t up_to(size_t most) { return 1 + random_() % most; }

  /// Any bits at all.
  Problem wild(Problem p) {
    const uint32_t unused_bits = 32 - info(p.dtype).bits;
    for (uint32_t& value : p.a) value = static_cast<uint32_t>(random_()) >> unused_bits;
    for (uint32_t& value : p.b) value = static_cast<uint32_t>(random_()) >> unused_bits;
    for (uint32_t& value : p.sums) value = static_cast<uint32_t>(random_());
    return p;
  }

  /// Floats of like size, so that no NaN or giant hides a term or the order of the additions.
  Problem tame(const Problem& shape) {
    Problem p = wild(shape);
    if (!info(p.dtype).is_float) return p;
    uint32_t keep = p.dtype == DType::fp16 ? 0x9FFF : 0x83FF;  // Sign and eight binades.
    if (p.dtype == DType::fp32) keep = 0x83FFFFFF;
    const uint32_t smallest = reference::encode_float(p.dtype, 0x1p-7);
    for (uint32_t& value : p.a) value = (value & keep) | smallest;
    for (uint32_t& value : p.b) value = (value & keep) | smallest;
    for (uint32_t& value : p.sums) value = (value & 0x81FFFFFF) | 0x3E000000;
    return p;
  }

 private:
  MatmulKernel kernel_;
  std::mt19937 random_{1};
};

TEST_P(Matmul, MultipliesTheWorkedExample) {
  const Problem p{.dtype = DType::int8,
                  .m = 3,
                  .n = 3,
                  .k = 3,
                  .a = {1, 2, 3, 4, 5, 6, 7, 8, 9},
                  .b = {9, 8, 7, 6, 5, 4, 3, 2, 1}};
  EXPECT_EQ(run(p), (std::vector<uint32_t>{30, 24, 18, 84, 69, 54, 138, 114, 90}));
}

TEST_P(Matmul, HandlesShapesAroundEveryBlockSize) {
  const std::vector<std::array<size_t, 3>> shapes{
      {1, 1, 1},     {200, 1, 9},  {1, 100, 67},  {12, 32, 32},  {13, 33, 33}, {23, 31, 31},
      {384, 2, 3},   {385, 35, 3}, {2, 17, 256},  {3, 33, 257},  {2, 9, 512},  {7, 34, 513},
      {386, 1, 515}, {2, 9, 1024}, {7, 34, 1025}, {13, 17, 1027}};
  for (const DType dtype : kOperands) {
    for (const auto& [m, n, k] : shapes) {
      expect_plain_bits(tame({dtype, m, n, k}));
      expect_plain_bits(tame({dtype, m, n, k, 3, true}));
    }
  }
}

TEST_P(Matmul, HandlesRandomShapes) {
  for (int i = 0; i < 90; ++i) {
    expect_plain_bits(tame({kOperands[i % kOperands.size()], up_to(30), up_to(70), up_to(40),
                            up_to(5) - 1, i % 2 == 0}));
  }
}

TEST_P(Matmul, HandlesAnyBitsInOperandsAndSums) {
  for (int i = 0; i < 60; ++i) {
    expect_plain_bits(wild({kOperands[i % kOperands.size()], 25, 40, up_to(6), 1, i % 2 == 0}));
  }
}

TEST_P(Matmul, WidensEveryFloat) {
  for (const DType dtype : {DType::fp16, DType::bf16}) {
    Problem p{dtype, 1, 0x10000, 1};
    p.a[0] = reference::encode_float(dtype, 1);
    for (size_t i = 0; i < p.n; ++i) p.b[i] = static_cast<uint32_t>(i);
    expect_plain_bits(p);
  }
}

TEST_P(Matmul, CombinesEverySpecialValue) {
  const std::vector<double> specials{0.0,     -0.0,  1,       -2,       0x1p-133,  0x1p-75,
                                     0x1p-24, 65504, 0x1p127, INFINITY, -INFINITY, NAN};
  for (const DType dtype : {DType::fp16, DType::bf16, DType::fp32}) {
    Problem p{dtype, specials.size(), specials.size(), 1, 0, true};
    for (size_t i = 0; i < specials.size(); ++i) {
      p.a[i] = p.b[i] = reference::encode_float(dtype, specials[i]);
    }
    for (const uint32_t sum : {0x0U, 0x80000000U, 0x1U, 0xFF000000U, 0xFF800000U, 0xFF812345U}) {
      std::fill(p.sums.begin(), p.sums.end(), sum);
      expect_plain_bits(p);
    }
  }
}

TEST_P(Matmul, WrapsOnTheMostNegativeOperands) {
  Problem p{DType::int8, 2, 3, (1 << 17) + 1};
  std::fill(p.a.begin(), p.a.end(), 0x80);
  std::fill(p.b.begin(), p.b.end(), 0x80);
  EXPECT_EQ(run(p), std::vector<uint32_t>(6, 0x80004000));
  Problem wide{DType::int16, 2, 3, 7};
  std::fill(wide.a.begin(), wide.a.end(), 0x8000);
  std::fill(wide.b.begin(), wide.b.end(), 0x8000);
  EXPECT_EQ(run(wide), std::vector<uint32_t>(6, 0xC0000000));
}

TEST_P(Matmul, GivesTheSameBitsHoweverKIsSplit) {
  for (const DType dtype : kOperands) {
    const Problem p = tame({dtype, 13, 37, 300});
    const std::vector<uint32_t> expected = plain_loop(p);
    for (const size_t slice : {1, 7, 64, 299}) EXPECT_EQ(run(p, slice), expected) << slice;
  }
}

INSTANTIATE_TEST_SUITE_P(Simd, Matmul, testing::ValuesIn(hwy::SupportedAndGeneratedTargets()),
                         EveryTarget::name);

}  // namespace
}  // namespace systole
