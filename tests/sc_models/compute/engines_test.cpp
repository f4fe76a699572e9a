// The tile engine against the clocked one, on programs that no mapper would write.

#include <gtest/gtest.h>

#include "tb/cosim/random.h"
#include "tb/platform/platform.h"
#include "tests/support/devices.h"
#include "tests/support/tensors.h"

namespace systole {
namespace {

constexpr uint32_t kOperandBytes = 4096;
constexpr uint32_t kSumWords = 1024;

/// MATMULs of any type, depth and orientation, on sums that are the same, overlap or lie apart.
/// Each waits for a LOAD of random length, so they arrive at every phase of the one before.
std::vector<Command> random_program(Random& random, const Buffer& data) {
  std::vector<Command> program{
      {Load{.address = data.address, .rows = 1, .cols = kOperandBytes + kSumWords * kSumBytes}}};
  uint32_t loads = 1;
  Matmul matmul;
  constexpr uint32_t kMatmuls = 12;
  for (uint32_t i = 0; i < kMatmuls; ++i) {
    if (random.one_in(2)) {
      program.push_back({Load{.local = 16384, .rows = 1, .cols = random.between(1, 3000)}});
      ++loads;
    }
    if (i == 0 || random.one_in(2)) {
      matmul.sums = kOperandBytes + random.among({0U, 40U, 2048U});
      matmul.m = random.between(1, 12);
      matmul.n = random.between(1, 12);
      matmul.groups = random.between(1, 3);
      matmul.tile_groups = random.between(1, 3);
      matmul.swap = random.one_in(3);
    }
    if (i == 0 || random.one_in(4)) {
      matmul.dtype =
          random.among({DType::int8, DType::fp16, DType::bf16, DType::int16, DType::fp32});
    }
    matmul.a = 2 * random.between(0, 500);
    matmul.b = 2 * random.between(0, 500);
    matmul.group_run = random.between(1, 4);
    matmul.k = matmul.group_run * random.between(1, 4);
    matmul.start = random.among({Start::zero, Start::addend, Start::partial_sums});
    program.push_back({matmul, {loads, 0, 0}});
  }
  program.push_back(
      {Store{.address = data.address, .sums = kOperandBytes, .rows = 1, .cols = kSumWords},
       {0, kMatmuls, 0}});
  program.push_back({Barrier{.last = true}});
  return program;
}

TEST(Engines, AgreeOnEveryBitAndEveryCounter) {
  for (uint64_t seed = 0; seed < 1000; ++seed) {
    const auto run = [&](Fidelity fidelity) {
      Random random(seed);
      DeviceConfig device = test::device_with("memory.kind=ideal");
      device.array.rows = random.between(1, 9);
      device.array.cols = random.between(1, 9);
      device.array.float_stages = 1 + seed % kMostFloatStages;
      device.array.overlap = !random.one_in(4);
      device.sram.engine_bytes_per_cycle = random.one_in(3) ? random.between(1, 40) : 0;
      Platform platform(device, {fidelity});
      Driver& driver = platform.driver();
      const Buffer data = test::upload(driver, random.bytes(kOperandBytes + kSumWords * kSumBytes));
      Ring ring(platform.bus(), driver.allocate(64 * kDescriptorBytes));
      for (const Command& command : random_program(random, data)) ring.push(command);
      const Counters counters = ring.wait().at(0);
      return std::pair(counters, test::download(driver, data));
    };
    const auto [tile_counters, tile_bytes] = run(Fidelity::tile);
    const auto [cycle_counters, cycle_bytes] = run(Fidelity::cycle);
    ASSERT_EQ(tile_counters, cycle_counters) << "seed " << seed;
    ASSERT_TRUE(tile_bytes == cycle_bytes) << "seed " << seed;
    ASSERT_EQ(tile_counters.compute_cycles + test::stall_cycles(tile_counters),
              tile_counters.cycles);
    ASSERT_LE(tile_counters.engine_port_cycles, tile_counters.cycles) << "seed " << seed;
    ASSERT_LE(tile_counters.bubble_cycles, tile_counters.compute_cycles) << "seed " << seed;
  }
}

}  // namespace
}  // namespace systole
