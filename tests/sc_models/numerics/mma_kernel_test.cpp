// The SIMD kernel against the scalar version, on seeded data.

#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <random>
#include <string>
#include <vector>

#include "tests/sc_models/numerics/every_target.h"
#include "tests/sc_models/numerics/mma_problem.h"
#include "tests/sc_models/numerics/reference.h"

namespace systole::test {
namespace {

using enum MmaProfile;

/// Any bits soon drown a sum in NaN or in one huge term, so most kinds keep to a few binades.
enum class Values : uint8_t { any_bits, finite, near_one, underflowing, overflowing, landmarks };
constexpr std::array kValues{Values::any_bits,     Values::finite,      Values::near_one,
                             Values::underflowing, Values::overflowing, Values::landmarks};

constexpr reference::Format kFp32{23, 127, 0, 0x7F800000, 0x7FC00000};

/// The profiles' datapaths, each once.
std::vector<MmaDatapath> every_datapath() {
  std::vector<MmaDatapath> all;
  for (const MmaProfile profile : {ieee, v100, a100, ada, h100, b200}) {
    for (const Format& operand : kDTypes) {
      if (!operand.is_float && profile != ieee) continue;
      for (const DType sum : {DType::int32, DType::fp32}) {
        if (const auto datapath = mma_datapath({profile}, operand.type, sum)) {
          all.push_back(*datapath);
        }
      }
    }
  }
  return all;
}

std::string describe(const MmaProblem& p) {
  const MmaDatapath& d = p.datapath;
  return (testing::Message() << info(d.operand).name << ", method " << static_cast<int>(d.method)
                             << ", blocks of " << d.block_length << " keeping " << d.kept_bits
                             << " and " << d.result_bits << " bits, " << p.m << "x" << p.n << "x"
                             << p.k)
      .GetString();
}

class MmaSimd : public EveryTarget {
 protected:
  uint32_t below(size_t limit) { return static_cast<uint32_t>(random() % limit); }

  /// Unsigned bits of a `factors`-th root of the size that `values` asks for.
  uint32_t draw_magnitude(const reference::Format& format, Values values, int factors) {
    const int one = 1 << format.fraction_bits;
    if (values == Values::finite) return below(format.infinity);
    if (values == Values::landmarks) {
      if (below(100) == 0) return format.infinity + below(format.nan > format.infinity ? 2 : 1);
      return std::array{0, 0, 0, 1, one - 1, one, format.bias * one, format.infinity - 1}[below(8)];
    }
    const int extreme = values == Values::underflowing ? -140 : 126;
    const int exponent = values == Values::near_one ? 0 : extreme / factors;
    const int field = std::clamp(format.bias + exponent, 2, format.infinity / one - 2);
    return (field - 2) * one + below(4 * one);
  }

  uint32_t draw_operand(DType type, Values values) {
    if (type == DType::int4) return below(16) - 8;
    if (type == DType::int8 || values == Values::any_bits) return below(1ULL << info(type).bits);
    if (type == DType::fp32) return below(2) << 31 | draw_magnitude(kFp32, values, 2);
    const reference::Format& format = reference::format_of(type);
    return (below(2) * format.sign + draw_magnitude(format, values, 2)) << format.unused_bits;
  }

  uint32_t draw_sum(Values values) {
    if (values == Values::any_bits) return below(1ULL << 32);
    if (below(4) == 0) return 0;
    return below(2) << 31 | draw_magnitude(kFp32, values, 1);
  }

  MmaProblem filled(MmaProblem p, Values values) {
    for (Bits* operands : {&p.a, &p.b}) {
      for (uint32_t& bits : *operands) bits = draw_operand(p.datapath.operand, values);
    }
    for (uint32_t& bits : p.sums) bits = draw_sum(values);
    return p;
  }

  void expect_scalar_bits(const MmaProblem& shape, Values values) {
    const MmaProblem p = filled(shape, values);
    EXPECT_EQ(p.by_kernel(kernel), p.by_scalar())
        << describe(p) << ", values " << static_cast<int>(values);
  }

  MmaProblem small_shape(const MmaDatapath& datapath) {
    const size_t depth = 1 + below(2 * datapath.block_length + 4);
    return {datapath, 1 + below(17), 1 + below(19), depth, below(3), below(4) > 0};
  }

  std::mt19937 random{1};
  MmaKernel kernel;
};

TEST_P(MmaSimd, EqualsScalarInEveryProfile) {
  for (const MmaDatapath& datapath : every_datapath()) {
    for (const Values values : kValues) {
      for (int round = 0; round < 4; ++round) expect_scalar_bits(small_shape(datapath), values);
    }
  }
}

TEST_P(MmaSimd, EqualsScalarOnCustomDatapaths) {
  const auto up_to = [&](uint32_t most) { return std::array{1U, most, 1 + below(most)}[below(3)]; };
  for (int round = 0; round < 30; ++round) {
    for (const Format& operand : kDTypes) {
      if (!operand.is_operand || !operand.is_float || operand.type == DType::fp32) continue;
      const MmaArithmetic custom{below(2) ? ada : b200, up_to(kMostBlockLength),
                                 up_to(kMostKeptBits), up_to(23),
                                 below(2) ? MmaRounding::truncate : MmaRounding::nearest_even};
      const MmaDatapath datapath = datapath_of(custom, operand.type);
      for (const Values values : kValues) expect_scalar_bits(small_shape(datapath), values);
      expect_scalar_bits({datapath, 2, 3, 300}, Values::near_one);
    }
  }
}

TEST_P(MmaSimd, EqualsScalarBeyondItsBuffers) {
  for (const MmaDatapath& datapath : every_datapath()) {
    expect_scalar_bits({datapath, 3, 2, 4099, 1, false}, Values::near_one);
    expect_scalar_bits({datapath, 1, 261, 131, 2}, Values::finite);
  }
}

TEST_P(MmaSimd, KeepsTheBitsWhenKIsSplitBetweenBlocks) {
  std::vector<MmaDatapath> datapaths = every_datapath();
  datapaths.push_back(datapath_of({h100, 7}, DType::fp16));
  for (const MmaDatapath& datapath : datapaths) {
    const MmaProblem p = filled({datapath, 5, 9, 203, 0, false}, Values::near_one);
    for (const size_t blocks : {1, 3}) {
      EXPECT_EQ(p.by_kernel(kernel, blocks * datapath.block_length), p.by_kernel(kernel))
          << describe(p);
    }
  }
}

TEST_P(MmaSimd, ChainsAsThePlainStepDoes) {
  for (const MmaDatapath& datapath : every_datapath()) {
    if (datapath.method != MmaDatapath::Method::chain) continue;
    for (const Values values : kValues) {
      const MmaProblem p = filled({datapath, 1, 50, 6}, values);
      Bits expected = p.sums;
      for (size_t i = 0; i < p.b.size(); ++i) {
        uint32_t& sum = expected[i % p.n];
        sum = reference::mac(datapath.operand, p.a[i / p.n], p.b[i], sum);
      }
      EXPECT_EQ(p.by_kernel(kernel), expected) << describe(p);
    }
  }
}

TEST_P(MmaSimd, OnlyClearsOrKeepsTheSumsWithoutProducts) {
  for (const bool accumulate : {false, true}) {
    uint32_t sum = 0x80000000;
    kernel.run(datapath_of({h100}, DType::fp16),
               {.dtype = DType::fp16, .m = 1, .n = 1, .sums = &sum, .accumulate = accumulate});
    EXPECT_EQ(sum, accumulate ? 0x80000000 : 0);
  }
}

INSTANTIATE_TEST_SUITE_P(Simd, MmaSimd, testing::ValuesIn(hwy::SupportedAndGeneratedTargets()),
                         EveryTarget::name);

}  // namespace
}  // namespace systole::test
