// Troubles that users have reported against other simulators, as cases with worked-out answers.
// Those about reading files are with the readers' tests.

#include <gmock/gmock.h>

#include "sc_models/spec/core_timing.h"
#include "tb/metrics/figures.h"
#include "tests/support/devices.h"
#include "tests/support/networks.h"
#include "tests/support/tensors.h"

namespace systole {
namespace {

using test::array_of;
using test::device_with;
using test::run_gemm;
using test::run_workload;
using testing::Each;

class UserCase : public testing::TestWithParam<Fidelity> {
 protected:
  /// Without overlap unless `settings` say so. Every output is verified.
  static Figures gemm(const GemmShape& shape, const std::string& settings,
                      DType dtype = DType::int8) {
    return checked(run_gemm(device_with("array.overlap=false " + settings), {shape},
                            {{GetParam()}, dtype, 1, true}));
  }
  static Figures conv(const ConvShape& shape) {
    return checked(run_workload(device_with("mapper.vector_convolutions=false"),
                                test::chain({shape}), {{GetParam()}, DType::int8, 1, true}));
  }
  static Figures checked(const RunResult& result) {
    Figures total = total_figures(result);
    EXPECT_EQ(total_verdict(result)->mismatches, 0);
    EXPECT_EQ(total.counters.compute_cycles + test::stall_cycles(total.counters),
              total.counters.cycles);
    return total;
  }

  template <typename Sum, typename Element>
  static std::vector<Sum> multiply(const GemmShape& shape, DType dtype,
                                   const std::vector<Element>& a, const std::vector<Element>& b) {
    Platform platform(device_with(array_of(4, 4)), {GetParam()});
    Driver& driver = platform.driver();
    const Buffer d = driver.allocate(shape.m * shape.n * kSumBytes);
    driver.enqueue(Gemm{shape, dtype, test::upload(driver, a), test::upload(driver, b), d});
    return test::download<Sum>(driver, d);
  }
};

/// These use small arrays, and run on the RTL too.
class SmallUserCase : public UserCase {};

TEST_P(SmallUserCase, CyclesEqualACountByHand) {
  EXPECT_EQ(gemm({4, 4, 4}, array_of(4, 4)).counters.compute_cycles, 10);
  EXPECT_EQ(gemm({2, 2, 2}, array_of(2, 2)).counters.compute_cycles, 4);
  EXPECT_EQ(gemm({4, 4, 4}, array_of(2, 2)).counters.compute_cycles, 24);
}

TEST_P(SmallUserCase, TheLastDrainIsCharged) {
  EXPECT_EQ(gemm({4, 4, 4}, array_of(4, 4)).counters.stall_drain, 2 + kWriteBackCycles);
}

TEST_P(SmallUserCase, OutputsAreWrittenOnceAndTilesDoNotPause) {
  const Counters apart = gemm({8, 8, 4}, array_of(4, 4)).counters;
  EXPECT_EQ(apart.dram_write_bytes, 64 * 4);
  EXPECT_EQ(apart.compute_cycles, 40);
  EXPECT_EQ(gemm({8, 8, 4}, array_of(4, 4) + "array.overlap=true").counters.compute_cycles, 22);
}

TEST_P(UserCase, WhatFitsIsReadOnceAndStallsFallAsBandwidthRises) {
  uint64_t slower_stalls = ~uint64_t{0};
  for (const int gbps : {1, 2, 4, 8, 16, 32, 64}) {
    const std::string memory = "memory.kind=simple memory.gbps=" + std::to_string(gbps);
    const Counters counters = gemm({64, 64, 128}, memory).counters;
    EXPECT_EQ(counters.dram_read_bytes, 16384);
    EXPECT_GE(counters.cycles, 2 * 16384 / gbps);
    EXPECT_EQ(gemm({64, 64, 128}, memory + " array.overlap=true").counters.compute_cycles, 574);
    EXPECT_LT(test::stall_cycles(counters), slower_stalls);
    slower_stalls = test::stall_cycles(counters);
    EXPECT_EQ(gemm({64, 64, 128}, memory, DType::fp16).counters.dram_read_bytes, 32768);
  }
}

TEST_P(UserCase, UnitsAreDefined) {
  EXPECT_EQ(peaks_of(default_device()).tops, 2.048);
  EXPECT_EQ(gemm({256, 256, 256}, "").counters.compute_cycles, 20352);
}

TEST_P(SmallUserCase, UtilisationNeverPassesOne) {
  EXPECT_THAT(gemm({16, 16, 500}, array_of(1, 1) + "memory.kind=ideal").utilisation,
              testing::AllOf(testing::Gt(0.99), testing::Lt(1)));
}

TEST_P(UserCase, AGemvIsNotShownAsFullyUsed) {
  const Figures total = gemm({1, 256, 768}, array_of(128, 128) + "memory.kind=ideal");
  EXPECT_EQ(total.counters.compute_cycles, 2044);
  EXPECT_NEAR(static_cast<double>(total.counters.macs) / (2044 * 128 * 128), 0.00587, 5e-6);
  EXPECT_LT(total.utilisation, 0.00587);
}

TEST_P(UserCase, DepthwiseAndOblongFiltersAreCountedRight) {
  const Figures depthwise = conv({1, {8, 3}, {8, 3}, 4, 4, 4});
  EXPECT_EQ(depthwise.counters.macs, 1296);
  EXPECT_EQ(depthwise.counters.dram_write_bytes, 144);
  EXPECT_EQ(conv({1, {12, 3}, {9, 2}}).counters.dram_write_bytes, 10 * 8);
}

TEST_P(UserCase, ABatchFillsTheRows) {
  for (const uint64_t batch : {1, 32}) {
    const Figures total = gemm({batch, 32, 512}, "memory.kind=ideal");
    EXPECT_EQ(total.counters.compute_cycles, 574);
    EXPECT_EQ(total.mapping_efficiency, static_cast<double>(batch) / 32);
  }
}

TEST_P(SmallUserCase, LargeValuesDoNotOverflow) {
  const std::vector<int8_t> least(5 * 256, -128);
  const std::vector<int8_t> most(5 * 256, 127);
  EXPECT_THAT(multiply<int32_t>({5, 5, 256}, DType::int8, least, least), Each(4194304));
  EXPECT_THAT(multiply<int32_t>({5, 5, 256}, DType::int8, least, most), Each(-4161536));
}

TEST_P(SmallUserCase, EveryArraySizeFinishes) {
  for (const auto& [rows, cols] : {std::pair(1, 1), {2, 2}, {3, 5}, {16, 16}}) {
    EXPECT_EQ(gemm({17, 19, 23}, array_of(rows, cols)).counters.macs, 17 * 19 * 23);
  }
}

TEST_P(SmallUserCase, TimesTheIdentityIsItselfInEveryType) {
  const std::vector<int8_t> integers{-128, 127, 0, 1, -1, 55};
  EXPECT_THAT(multiply<int32_t>({3, 2, 2}, DType::int8, integers, {1, 0, 0, 1}),
              testing::ElementsAreArray(integers));
  EXPECT_THAT((multiply<float, uint16_t>({2, 2, 2}, DType::fp16, {0x7BFF, 0x0001, 0xC000, 0x3555},
                                         {0x3C00, 0, 0, 0x3C00})),
              testing::ElementsAre(65504.0F, 0x1p-24F, -2.0F, 0x1.554p-2F));
  EXPECT_THAT((multiply<float, uint16_t>({2, 2, 2}, DType::bf16, {0x7F7F, 0x0001, 0xC000, 0x3EAB},
                                         {0x3F80, 0, 0, 0x3F80})),
              testing::ElementsAre(0x1.FEp127F, 0x1p-133F, -2.0F, 0x1.56p-2F));
}

TEST_P(SmallUserCase, RaggedTilesAddNoMacs) {
  const Figures ragged = gemm({5, 5, 4}, array_of(4, 4));
  EXPECT_EQ(ragged.counters.macs, 100);
  EXPECT_EQ(ragged.counters.compute_cycles, 40);
  EXPECT_EQ(ragged.mapping_efficiency, 0.390625);
  EXPECT_EQ(gemm({8, 8, 8}, array_of(6, 1)).counters.macs, 512);
}

TEST_P(UserCase, TheBottleneckIsNamed) {
  const auto bound = [](const std::string& settings) {
    return gemm({128, 128, 1024}, "array.overlap=true " + settings).bound;
  };
  EXPECT_EQ(bound(""), "compute");
  EXPECT_EQ(bound("memory.kind=simple memory.gbps=2"), "memory");
  EXPECT_EQ(bound("memory.kind=simple memory.gbps=1000 memory.latency_ns=1000"), "compute");
  EXPECT_EQ(bound("memory.kind=ideal sram.kib=9"), "sram");
  EXPECT_EQ(bound("dma.bytes_per_cycle=2"), "memory");
  EXPECT_EQ(bound("sram.banks=1 sram.bank_bytes_per_cycle=4"), "sram");
  EXPECT_EQ(bound("sram.engine_bytes_per_cycle=32"), "sram");
  EXPECT_EQ(bound("host.launch_us=50"), "host");
}

TEST_P(SmallUserCase, NarrowPortsAddBubblesAndNoCompute) {
  // A tile moves 2 · 4 · 16 operand bytes and 64 of sums: 48 cycles at 4 a cycle, for 16 beats.
  const Counters counters =
      gemm({8, 8, 16}, array_of(4, 4) + "sram.engine_bytes_per_cycle=4").counters;
  EXPECT_EQ(counters.stall_sram, kSetupCycles + 4 + kFeedCycles + 4 * (48 - 16));
  EXPECT_EQ(counters.compute_cycles, 4 * 22);
}

std::string fidelity_name(const testing::TestParamInfo<Fidelity>& at) {
  return std::string(name_of(at.param));
}

INSTANTIATE_TEST_SUITE_P(At, UserCase, testing::Values(Fidelity::tile, Fidelity::cycle),
                         fidelity_name);
INSTANTIATE_TEST_SUITE_P(At, SmallUserCase,
                         testing::Values(Fidelity::tile, Fidelity::cycle, Fidelity::rtl),
                         fidelity_name);

TEST(LargeUserCase, ALargeGemmShowsProgress) {
  std::vector<double> shares;
  RunOptions options;
  options.on_progress = [&](const std::string&, double share) { shares.push_back(share); };
  const RunResult result =
      run_gemm(device_with("array.overlap=false"), {{1024, 1024, 1024}}, options);
  EXPECT_EQ(result.layers[0].counters.compute_cycles, 1112064);
  EXPECT_GT(shares.size(), 5);
  EXPECT_TRUE(std::ranges::is_sorted(shares));
  EXPECT_EQ(shares.back(), 1);
}

TEST(LargeUserCase, DoubleBufferingFillsTheArray) {
  EXPECT_GT(total_figures(run_gemm(default_device(), {{1024, 1024, 1024}}, {})).utilisation, 0.98);
}

TEST(LargeUserCase, Resnet50IsRightInEveryOutput) {
  const RunResult result =
      run_workload(default_device(), import_workload("resnet50"), {.verify = true});
  EXPECT_EQ(total_figures(result).counters.macs, 4089184256);
  uint64_t of_products = 0;
  for (size_t i = 0; i < result.layers.size(); ++i) {
    EXPECT_GT(result.verdicts.at(i).outputs, 0);
    if (is_product(result.layers[i].layer.shape)) of_products += result.verdicts[i].outputs;
  }
  EXPECT_EQ(of_products, 11114984);
  EXPECT_EQ(total_verdict(result)->mismatches, 0);
}

}  // namespace
}  // namespace systole
