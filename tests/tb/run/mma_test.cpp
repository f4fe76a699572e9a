// The MMA unit inside the whole device.

#include <fmt/core.h>

#include "sc_models/spec/core_timing.h"
#include "sc_models/spec/mma_feed.h"
#include "sw/io/npy.h"
#include "tb/cosim/random.h"
#include "tb/metrics/figures.h"
#include "tb/reference/reference.h"
#include "tests/support/devices.h"
#include "tests/support/errors.h"
#include "tests/support/files.h"
#include "tests/support/networks.h"
#include "tests/support/tensors.h"

namespace systole {
namespace {

using test::device_with;
using test::refuses;
using test::run_gemm;
using test::run_workload;
using test::upload;
using testing::ElementsAre;

RunOptions on_mma(DType dtype, bool verify = false) {
  return {.dtype = dtype, .verify = verify, .unit = Unit::mma};
}

/// Of one MATMUL, whatever the mapper would choose.
Counters counters_of(const GemmShape& shape, DType dtype, const std::string& settings) {
  const GemmRequest request{.shape = shape, .tiling = {shape.m, shape.n, shape.k}};
  return run_gemm(device_with("memory.kind=ideal " + settings), request, on_mma(dtype))
      .layers[0]
      .counters;
}

/// Of the default unit, with its two ports for each operand.
constexpr uint64_t kMmaFill = kMmaSetupCycles + 64 / 2 + kReadCycles + kMmaFeedCycles;
constexpr uint64_t kMmaWriteBack = 16 / 2 + kMmaGatherCycles + kWriteCycles;

TEST(MmaTiming, RaggedEdgesCostWholeFragments) {
  // A fragment is 2 cycles, and the pipeline adds its depth once.
  const std::string shallow = "mma.pipeline_cycles=1";
  EXPECT_EQ(counters_of({16, 8, 16}, DType::fp16, shallow).compute_cycles, 2 + 1);
  EXPECT_EQ(counters_of({1, 1, 1}, DType::fp16, shallow).compute_cycles, 2 + 1);
  const Counters ragged = counters_of({17, 9, 17}, DType::fp16, shallow);
  EXPECT_EQ(ragged.compute_cycles, 8 * 2 + 1);
  EXPECT_EQ(std::pair(ragged.mapped_pes, ragged.offered_pes), std::pair(17UL * 9, 4UL * 128));
  EXPECT_EQ(counters_of({16, 8, 64}, DType::int4, shallow).compute_cycles, 2 + 1);
  EXPECT_EQ(counters_of({16, 8, 64}, DType::e4m3, shallow).compute_cycles, 4 + 1);
  EXPECT_EQ(counters_of({16, 8, 64}, DType::tf32, shallow).compute_cycles, 16 + 1);
}

TEST(MmaTiming, AFragmentNeedNotTakeWholeCycles) {
  // 32 fragments of a third of a cycle.
  EXPECT_EQ(counters_of({64, 64, 16}, DType::bf16, "mma.macs_per_cycle=6144").compute_cycles,
            11 + 16);
}

TEST(MmaTiming, FewFragmentsWaitForThePipeline) {
  // Four fragments fill 8 of the 16 cycles of each of four steps.
  const Counters counters = counters_of({16, 32, 64}, DType::fp16, "");
  EXPECT_EQ(counters.compute_cycles, 4 * 8 + 16);
  EXPECT_EQ(counters.stall_sram, kMmaFill);
  EXPECT_EQ(counters.stall_drain, 3 * uint64_t{8} + kMmaWriteBack);
}

TEST(MmaTiming, SkinnyShapesWaitForTheirRows) {
  const auto waits = [](const GemmShape& shape, DType dtype) {
    return counters_of(shape, dtype, "").stall_sram - kMmaFill;
  };
  // In each of two steps: ten bands of 8 cycles with one fragment of 2, and a last one of 3 cycles.
  EXPECT_EQ(waits({165, 8, 32}, DType::fp16), 2 * (10 * 6 + 1));
  // Only the second panel is that narrow.
  EXPECT_EQ(waits({64, 72, 16}, DType::fp16), 4 * 6);
  // One band of 16 cycles hides 32 rows of B, but not 64, and two do.
  EXPECT_EQ(waits({16, 128, 32}, DType::int8), 0);
  EXPECT_EQ(waits({16, 128, 64}, DType::int4), 2 * 16);
  EXPECT_EQ(waits({32, 128, 64}, DType::int4), 0);
}

TEST(MmaTiming, GroupsThatTakeTurnsReadEachRowAgain) {
  const auto turns = [](uint32_t groups, uint32_t group_run, uint32_t k) {
    return MmaFeed::turns({.k = k, .groups = groups, .group_run = group_run});
  };
  EXPECT_EQ(turns(1, 1, 9), 1);
  EXPECT_EQ(turns(4, 9, 9), 1);
  EXPECT_EQ(turns(4, 1, 9), 9);
  EXPECT_EQ(turns(4, 4, 36), 8);
  EXPECT_EQ(turns(4, 48, 96), 2);
  EXPECT_EQ(turns(4, 64, 128), 1);
  // Each group has two bands of nine turns, 8 cycles each.
  EXPECT_EQ(MmaFeed(1024).step_macs({.m = 32, .n = 1, .k = 9, .groups = 4}), 4 * 2 * 9 * 8 * 1024);
}

TEST(MmaTiming, ARunThatWaitsForThePipelineIsBoundByCompute) {
  const RunResult result =
      run_gemm(device_with("memory.kind=ideal"), {{16, 8, 4096}}, on_mma(DType::fp16));
  EXPECT_EQ(total_figures(result).bound, "compute");
}

TEST(MmaTiming, ARunThatWaitsForRowsIsBoundByTheSram) {
  const RunResult result = run_gemm(device_with("memory.kind=ideal dma.bytes_per_cycle=128"),
                                    {{1024, 8, 1024}}, on_mma(DType::fp16));
  EXPECT_EQ(total_figures(result).bound, "sram");
}

TEST(MmaDevice, OneBlockOfAnyLengthIsRoomEnough) {
  const RunResult result = run_gemm(device_with("mma.block_length=63 sram.kib=4"), {{20, 9, 300}},
                                    on_mma(DType::fp16, true));
  EXPECT_EQ(result.verdicts.at(0).mismatches, 0);
}

TEST(MmaTiming, NarrowPortsPauseTheFeed) {
  const Counters counters = counters_of({16, 8, 16}, DType::fp16, "sram.engine_bytes_per_cycle=64");
  EXPECT_EQ(counters.stall_sram, kMmaFill + (512 + 256 + 512) / 64 - 2);
  EXPECT_EQ(counters.compute_cycles, 2 + 16);
}

TEST(MmaDevice, ANanKeepsTheBitsOfItsProfile) {
  for (const auto& [profile, nan] : {std::pair("h100", 0x7FFFFFFFU), {"ieee", 0x7FC00000U}}) {
    Platform platform(device_with(std::string("mma.profile=") + profile));
    Driver& driver = platform.driver();
    const Buffer d = driver.allocate(4);
    driver.enqueue(Gemm{.shape = {1, 1, 1},
                        .dtype = DType::fp16,
                        .a = upload<uint16_t>(driver, {0x7C00}),
                        .b = upload<uint16_t>(driver, {0}),
                        .d = d,
                        .unit = Unit::mma});
    EXPECT_THAT(test::download<uint32_t>(driver, d), ElementsAre(nan));
  }
}

TEST(MmaDevice, Int4IsPackedWithRowsOnWholeBytes) {
  Platform platform(default_device());
  Driver& driver = platform.driver();
  // A is (1, −2, 3; −8, 7, 0). B is stored transposed, and is diag(1, 2, −1).
  const Buffer d = driver.allocate(4);
  driver.enqueue(Gemm{.shape = {2, 3, 3},
                      .dtype = DType::int4,
                      .a = upload<uint8_t>(driver, {0xE1, 0xF3, 0x78, 0xF0}),
                      .b = upload<uint8_t>(driver, {0x01, 0xF0, 0x20, 0xF0, 0x00, 0xFF}),
                      .d = d,
                      .transpose_b = true,
                      .output_stage = {DType::int4},
                      .unit = Unit::mma});
  EXPECT_EQ(driver.wait().at(0).dram_read_bytes, 10);
  EXPECT_THAT(test::download(driver, d), ElementsAre(0xC1, 0x0D, 0x78, 0x00));  // 14 saturates.
}

TEST(MmaDevice, TheEnginesTakeTurnsOnTheSameSums) {
  for (const Fidelity fidelity : {Fidelity::tile, Fidelity::cycle}) {
    Platform platform(default_device(), {fidelity});
    Driver& driver = platform.driver();
    const Buffer data = upload<uint8_t>(driver, {3, 5, 0, 0});
    Ring ring(platform.bus(), driver.allocate(8 * kDescriptorBytes));
    ring.push({Load{.address = data.address, .rows = 1, .cols = 2}});
    for (const Unit unit : {Unit::array, Unit::mma, Unit::array}) {
      ring.push(
          {Matmul{.b = 1, .sums = 4, .m = 1, .n = 1, .k = 1, .start = Start::addend, .unit = unit},
           {1, 0, 0}});
    }
    ring.push({Store{.address = data.address, .sums = 4, .rows = 1, .cols = 1}, {0, 3, 0}});
    ring.push({Barrier{.last = true}});
    const Counters counters = ring.wait().at(0);
    // While the next MATMUL waits, what is left of a wave or a pipeline is drain.
    EXPECT_EQ(counters.compute_cycles, 32 + 2 + 63);
    constexpr uint64_t kArrayWriteBack = 2 + kWriteBackCycles;
    EXPECT_EQ(counters.stall_drain, (31 + kArrayWriteBack + kStartCycles) +
                                        (16 + kMmaWriteBack + kStartCycles) + kArrayWriteBack);
    EXPECT_EQ(counters.compute_cycles + test::stall_cycles(counters), counters.cycles);
    EXPECT_THAT(test::download<int32_t>(driver, data), ElementsAre(45));
  }
}

std::string random_datapath(Random& random) {
  std::string settings =
      fmt::format("mma.profile={} ", random.among({"ieee", "ada", "h100", "b200"}));
  if (random.one_in(3)) {
    settings +=
        fmt::format("mma.block_length={} mma.kept_bits={} mma.result_bits={} mma.rounding={} ",
                    random.among({0, 1, 3, 12, 64}), random.between(0, 40), random.between(0, 23),
                    random.among({"truncate", "nearest_even"}));
  }
  return settings;
}

Arithmetic random_arithmetic(Random& random) {
  const DType dtype = random.among({DType::int4, DType::int4, DType::int8, DType::fp16, DType::bf16,
                                    DType::tf32, DType::e4m3, DType::e5m2});
  return {Unit::mma, dtype, random.one_in(2)};
}

// The reference does not tile, so this also shows that no bit depends on where K is split.
TEST(MmaDevice, AnyNetworkHasRightBitsAndBooksThatBalance) {
  for (uint64_t seed = 0; seed < 300 && !HasFailure(); ++seed) {
    Random random(seed);
    const std::string settings =
        random_datapath(random) +
        fmt::format(
            "sram.kib={} mma.macs_per_cycle={} mma.pipeline_cycles={} mapper.swap={} "
            "sram.engine_bytes_per_cycle={} dma.burst_bytes={} mapper.vector_convolutions=false",
            random.among({8, 9, 1024}), random.among({100, 1024, 5000}), random.between(1, 40),
            random.one_in(2), random.among({0, 0, 20}), random.among({128, 4096}));
    const ConvAxis axis{random.between(3, 8), random.between(1, 3), random.between(1, 2), 1,
                        random.between(0, 1)};
    const uint64_t groups = random.among({1, 2, 5});
    const Workload network =
        test::side_by_side({{"conv",
                             ConvShape{1, axis, axis, groups * random.between(1, 5),
                                       groups * random.between(1, 11), groups},
                             true, random.one_in(2)},
                            {"gemm", GemmShape{random.between(1, 40), random.between(1, 40),
                                               random.between(1, 700)}}});
    const Arithmetic arithmetic = random_arithmetic(random);
    SCOPED_TRACE(fmt::format("seed {}: {} {}", seed, info(arithmetic.dtype).name, settings));
    RunOptions options = on_mma(arithmetic.dtype, true);
    if (arithmetic.float_sums) options.float_sums = true;
    const RunResult result = run_workload(device_with(settings), network, options);
    options.verify = false;
    options.simulation.timing_only = true;
    const RunResult timing = run_workload(device_with(settings), network, options);

    EXPECT_EQ(mismatch_in(result), "");
    for (size_t i = 0; i < result.layers.size(); ++i) {
      const Layer& layer = result.layers[i].layer;
      const Counters& counters = result.layers[i].counters;
      EXPECT_EQ(test::without_values(counters), timing.layers[i].counters);
      EXPECT_EQ(counters.macs, macs_of(layer.shape));
      EXPECT_EQ(counters.compute_cycles + test::stall_cycles(counters), counters.cycles);
      EXPECT_LE(std::max(counters.compute_cycles, counters.stall_drain), counters.cycles);
      // Rows of INT4 that end within a byte are stored as INT8, and then packed by a copy.
      const Matrix output = output_matrix(layer.shape);
      if (is_product(layer.shape) && (arithmetic.dtype != DType::int4 || output.cols % 2 == 0)) {
        EXPECT_EQ(counters.dram_write_bytes, output.bytes(arithmetic.dtype));
      }
      EXPECT_LT(figures_of(counters, layer, result).utilisation, 1);
    }
  }
}

TEST(MmaDevice, AnyBitPatternsGiveTheReferenceBits) {
  Random random(1);
  for (int round = 0; round < 300; ++round) {
    const DeviceConfig device = device_with(random_datapath(random));
    const Arithmetic arithmetic = random_arithmetic(random);
    const GemmShape shape{random.between(1, 20), random.between(1, 20),
                          random.among({1U, 5U, 33U})};
    const ReferenceProblem problem{
        .shape = shape,
        .dtype = arithmetic.dtype,
        .a = random.bytes(input_matrix(shape).bytes(arithmetic.dtype)),
        .b = random.bytes(weight_matrix(shape).bytes(arithmetic.dtype)),
        .c = random.bytes(shape.m * shape.n * kSumBytes),
        .output_dtype = arithmetic.sum_dtype(),
        .datapath = *mma_datapath(device.mma.arithmetic, arithmetic.dtype, arithmetic.sum_dtype())};
    Platform platform(device);
    Driver& driver = platform.driver();
    const Buffer d = upload(driver, problem.c);
    driver.enqueue(Gemm{.shape = shape,
                        .dtype = arithmetic.dtype,
                        .a = upload(driver, problem.a),
                        .b = upload(driver, problem.b),
                        .d = d,
                        .c = d,
                        .unit = Unit::mma,
                        .float_sums = arithmetic.float_sums});
    ASSERT_TRUE(test::download(driver, d) == reference_output(problem)) << round;
  }
}

TEST(MmaDevice, WhatAnEngineLacksIsRefusedByName) {
  const auto run = [](const std::string& settings, const RunOptions& options) {
    return [=] { run_gemm(device_with(settings), {{8, 8, 8}}, options); };
  };
  EXPECT_THAT(run("mma.profile=v100", on_mma(DType::bf16)), refuses("v100", "bf16"));
  EXPECT_THAT(run("mma.profile=a100", on_mma(DType::e5m2)), refuses("a100", "e5m2"));
  EXPECT_THAT(run("", {.dtype = DType::tf32}), refuses("tf32", "--engine mma"));
  EXPECT_THAT(run("", {.float_sums = true}), refuses("int8 into fp32"));
  EXPECT_THAT(run("array.enabled=false", {.unit = Unit::array}), refuses("array.enabled"));
  EXPECT_THAT(run("mma.enabled=false", on_mma(DType::int8)), refuses("mma.enabled"));
  EXPECT_THAT(run("mma.enabled=false", {.dtype = DType::tf32}), refuses("mma.enabled=true"));
  EXPECT_THAT(run("mma.enabled=false array.enabled=false", {}), refuses("no engine"));

  Platform platform(device_with("mma.profile=v100"));
  Ring ring(platform.bus(), platform.driver().allocate(8 * kDescriptorBytes));
  ring.push({Matmul{.sums = 8, .m = 1, .n = 1, .k = 1, .dtype = DType::bf16, .unit = Unit::mma}});
  EXPECT_THROW(ring.wait(), DeviceFault);
}

TEST(MmaDevice, WithoutTheUnitItsDescriptorsFault) {
  for (const DType dtype : {DType::int8, DType::fp16}) {
    Platform platform(device_with("mma.enabled=false"));
    EXPECT_EQ(platform.driver().capabilities().mma_macs_per_cycle, 0);
    Ring ring(platform.bus(), platform.driver().allocate(8 * kDescriptorBytes));
    ring.push({Matmul{.sums = 8, .m = 1, .n = 1, .k = 1, .dtype = dtype, .unit = Unit::mma}});
    EXPECT_THROW(ring.wait(), DeviceFault);
  }
}

TEST(Fp64Error, CountsTheRoundingOfInputsFromFiles) {
  const ScratchFolder folder;
  const auto file = [&](const std::string& name, uint64_t rows, const std::vector<float>& values) {
    const std::vector<char> bytes = test::same_bytes<char>(values);
    return folder.write(name, npy_header(DType::fp32, rows, values.size() / rows) +
                                  std::string(bytes.begin(), bytes.end()));
  };
  const GemmRequest request{{2, 1, 1}, file("a.npy", 2, {1.0625F, 2}), file("b.npy", 1, {4})};
  const auto error_in = [&](DType dtype) {
    return *run_gemm(default_device(), request, on_mma(dtype, true)).verdicts.at(0).error;
  };
  EXPECT_EQ(error_in(DType::fp16).largest, 0);
  EXPECT_EQ(error_in(DType::e4m3).largest, 0.25);  // 1.0625 rounds to 1.
  EXPECT_DOUBLE_EQ(error_in(DType::e4m3).rms(), std::sqrt(0.25 * 0.25 / 2));
}

TEST(Fp64Error, GrowsAsFewerBitsAreKept) {
  const auto error_with = [](const std::string& settings) {
    const RunResult result =
        run_gemm(device_with(settings), {{32, 32, 512}}, on_mma(DType::fp16, true));
    return result.verdicts.at(0).error->relative_rms();
  };
  EXPECT_LT(error_with("mma.rounding=nearest_even"), error_with(""));
  EXPECT_LT(10 * error_with(""), error_with("mma.kept_bits=13"));
}

}  // namespace
}  // namespace systole
