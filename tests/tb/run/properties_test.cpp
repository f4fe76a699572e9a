// What must hold for any network on any device.

#include <fmt/core.h>
#include <gmock/gmock.h>

#include "sc_models/spec/memory_traits.h"
#include "tb/cosim/random.h"
#include "tests/support/devices.h"
#include "tests/support/networks.h"
#include "tests/support/protocol/watch.h"
#include "tests/support/random_runs.h"

namespace systole {
namespace {

using test::random_settings;
using test::random_shape;
using test::run_gemm;
using test::run_workload;

class AnyRun : public testing::TestWithParam<int> {
 protected:
  static void check(uint64_t seed) {
    Random random(seed);
    const std::string settings = random_settings(random);
    const DeviceConfig device = test::device_with(settings);
    std::vector<test::ProductLayer> products;
    std::string trace = fmt::format("seed {}:{}", seed, settings);
    for (uint32_t layers = random.between(1, 3); layers > 0; --layers) {
      products.push_back({"layer" + std::to_string(layers), random_shape(random), random.one_in(2),
                          random.one_in(2)});
      trace += "\n" + describe(products.back().shape);
    }
    SCOPED_TRACE(trace);
    const Workload workload = test::side_by_side(products);
    const DType dtype = random.among({DType::int8, DType::fp16, DType::bf16});
    const auto run = [&](SimulationOptions simulation) {
      const test::ProtocolWatch watch;
      simulation.probe = watch.probe();
      RunResult result =
          run_workload(device, workload, {simulation, dtype, seed, !simulation.timing_only});
      EXPECT_THAT(watch.violations(), testing::IsEmpty());
      EXPECT_EQ(mismatch_in(result), "");
      return result;
    };
    const auto tile = run({Fidelity::tile});
    const auto cycle = run({Fidelity::cycle});
    const auto timing = run({.timing_only = true});
    // With no probe, the engine works in place.
    const auto direct = run_workload(device, workload, {{}, dtype, seed, true});
    EXPECT_EQ(mismatch_in(direct), "");

    Counters total;
    uint64_t least_read_bytes = 0;
    uint64_t stored_bytes = 0;
    bool may_hold_partial_sums = false;  // The L2 need not write those.
    for (size_t i = 0; i < products.size(); ++i) {
      const Shape& shape = products[i].shape;
      const Counters& counters = tile.layers.at(i).counters;
      EXPECT_EQ(tile.verdicts.at(i).outputs, output_matrix(shape).elements());
      EXPECT_EQ(counters, cycle.layers.at(i).counters);
      EXPECT_EQ(test::without_values(counters), timing.layers.at(i).counters);
      EXPECT_EQ(counters, direct.layers.at(i).counters);
      EXPECT_EQ(counters.macs, macs_of(shape));
      EXPECT_EQ(counters.compute_cycles + test::stall_cycles(counters), counters.cycles);
      EXPECT_LE(std::max(counters.stall_drain, counters.compute_cycles), counters.cycles);
      EXPECT_GE(counters.compute_cycles * device.cores * device.array.rows * device.array.cols,
                counters.macs - counters.vector_macs);
      const auto* rated = std::get_if<RatedPlan>(&tile.layers[i].mapping.plan);
      const uint64_t parts = rated != nullptr ? rated->plan.split : 1;
      const uint64_t outputs = output_matrix(shape).elements();
      stored_bytes += outputs * (bytes_of(dtype) + (parts - 1) * kSumBytes);
      may_hold_partial_sums = may_hold_partial_sums || (parts > 1 && device.l2.kib > 0);
      const bool is_gemm = std::holds_alternative<GemmShape>(shape);
      least_read_bytes +=
          (weight_matrix(shape).elements() + (is_gemm ? input_matrix(shape).elements() : 0)) *
          bytes_of(dtype);
      total += counters;
    }
    EXPECT_GE(std::min(total.dram_read_bytes, total.load_bytes), least_read_bytes);
    EXPECT_EQ(total.store_bytes, stored_bytes);
    EXPECT_TRUE(may_hold_partial_sums || total.dram_write_bytes == stored_bytes);
    check_rates(total, device);
  }

  static void check_rates(const Counters& total, const DeviceConfig& device) {
    const uint64_t one_way = std::max(total.load_bytes, total.store_bytes);
    EXPECT_LE(one_way, total.cycles * device.cores * device.dma.bytes_per_cycle);
    if (device.interconnect.bytes_per_cycle > 0) {
      EXPECT_LE(one_way, total.cycles * device.interconnect.bytes_per_cycle);
    }
    if (device.l2.kib > 0 && device.l2.bytes_per_cycle > 0) {
      EXPECT_LE(total.load_bytes + total.store_bytes, total.cycles * device.l2.bytes_per_cycle);
    }
    if (device.memory.kind == MemoryKind::ideal) return;
    const double gbps = traits_of(device.memory).peak_gbps;
    EXPECT_LE(total.dram_read_bytes + total.dram_write_bytes + total.descriptor_bytes,
              static_cast<double>(total.cycles) * gbps * 1e3 / device.clock_mhz);
  }
};

TEST_P(AnyRun, HasRightBitsEqualCyclesAndBooksThatBalance) {
  for (uint64_t i = 0; i < 100 && !HasFailure(); ++i) check(GetParam() * 100 + i);
}

INSTANTIATE_TEST_SUITE_P(Seeds, AnyRun, testing::Range(0, 4));

TEST(AnyGemm, TakesTheCyclesThatItsTilesAddUpTo) {
  Random random(1);
  for (int round = 0; round < 200; ++round) {
    const uint64_t rows = random.between(1, 20);
    const uint64_t cols = random.between(1, 20);
    const GemmShape shape{random.between(1, 60), random.between(1, 60), random.between(1, 60)};
    const uint64_t tiles = ((shape.m + rows - 1) / rows) * ((shape.n + cols - 1) / cols);
    const uint64_t flight = shape.k + rows + cols - 2;
    const auto compute_cycles = [&](const std::string& settings) {
      const DeviceConfig device = test::device_with(test::array_of(rows, cols) + settings);
      return run_gemm(device, {shape}, {{.timing_only = true}}).layers[0].counters.compute_cycles;
    };
    SCOPED_TRACE(test::array_of(rows, cols) + describe(shape));
    EXPECT_EQ(compute_cycles("array.overlap=false"), tiles * flight);
    for (const char* memory : {"memory.kind=ideal", "memory.kind=hbm2"}) {
      EXPECT_EQ(compute_cycles(memory), (tiles - 1) * std::max(shape.k, rows) + flight) << memory;
    }
  }
}

TEST(ALongSubmission, GoesRoundTheRingsManyTimes) {
  for (const auto& [more, entries] : {std::pair("", 4096), {"cores=9 l2.kib=1024", 9 * 1040}}) {
    const RunResult result =
        run_gemm(test::device_with(test::array_of(4, 4) + "sram.kib=1 " + more), {{180, 180, 600}},
                 {.verify = true});
    EXPECT_GT(result.layers[0].counters.descriptor_bytes, 2 * entries * kDescriptorBytes);
    EXPECT_EQ(result.verdicts.at(0).mismatches, 0);
  }
}

}  // namespace
}  // namespace systole
