#include <gmock/gmock.h>

#include <numeric>

#include "sc_models/spec/core_timing.h"
#include "sc_models/spec/vector_code.h"
#include "tb/platform/platform.h"
#include "tests/support/devices.h"
#include "tests/support/protocol/watch.h"
#include "tests/support/tensors.h"

namespace systole {
namespace {

constexpr uint32_t kNumbers = 240;
constexpr LocalRange kInput{1, 4 * kNumbers};
constexpr LocalRange kOutput{2001, 4 * kNumbers};

/// Loads 0, 1, 2, ... as INT32 into both ranges, runs some commands, and stores the output.
struct VectorBench {
  explicit VectorBench(const std::string& settings = "", const SimulationOptions& options = {})
      : platform(test::device_with(settings), options) {}

  Counters run(const std::vector<Command>& commands) {
    for (const LocalRange& range : {kInput, kOutput})
      ring.push({Load{
          .address = numbers.address, .local = range.address, .rows = 1, .cols = range.bytes}});
    ring.push({Barrier{}});
    for (const Command& command : commands) ring.push(command);
    ring.push({Barrier{}});
    ring.push({Store{.address = out.address,
                     .sums = kOutput.address,
                     .rows = 1,
                     .cols = kOutput.bytes,
                     .raw = true}});
    ring.push({Barrier{.last = true}});
    return ring.wait().at(1);
  }
  Fault fault_of(const std::vector<Command>& commands) {
    try {
      run(commands);
    } catch (const DeviceFault& fault) {
      return fault.fault;
    }
    return Fault::none;
  }
  std::vector<int32_t> output() { return test::download<int32_t>(platform.driver(), out); }
  static std::vector<int32_t> counted() {
    std::vector<int32_t> values(kNumbers);
    std::iota(values.begin(), values.end(), 0);
    return values;
  }

  Platform platform;
  Buffer numbers = test::upload(platform.driver(), counted());
  Buffer out = platform.driver().allocate(kOutput.bytes);
  Ring ring{platform.bus(), platform.driver().allocate(64 * kDescriptorBytes)};
};

/// max(a − number, 0), for every other element.
Command shift_code(float number) {
  const VectorAccess alternate{DType::int32, 1, {2}};
  return {
      encode(VectorProgram{{alternate},
                           {number, 0},
                           {{Function::subtract, {0, 1}}, {Function::maximum, {kFirstResult, 2}}},
                           alternate,
                           1})
          .at(0)};
}
constexpr Vector kShift{{kNumbers / 2}, {kInput}, kOutput};

TEST(VectorUnit, ComputesInPlaceOrOnCopiesAndTakesTheSameTimeWithoutValues) {
  std::vector<int32_t> expected = VectorBench::counted();
  for (size_t i = 0; i < kNumbers; i += 2) expected[i] = std::max(expected[i] - 100, 0);
  const std::string settings = "vector.lanes=7 vector.add_cycles=6";
  const Counters timed =
      VectorBench(settings, {.timing_only = true}).run({shift_code(100), {kShift}});
  EXPECT_EQ(timed.vector_operations, 120 * (6 + 1));
  EXPECT_EQ(timed.vector_cycles, 120);
  EXPECT_EQ(timed.engine_bytes, 2 * 120 * 4);
  EXPECT_EQ(timed.cycles, timed.compute_cycles + test::stall_cycles(timed));
  for (const bool is_watched : {false, true}) {  // A probe rules out DMI.
    const test::ProtocolWatch watch;
    VectorBench bench(settings, {.probe = is_watched ? watch.probe() : nullptr});
    EXPECT_EQ(bench.run({shift_code(100), {kShift}}), timed);
    EXPECT_EQ(bench.output(), expected);
    EXPECT_THAT(watch.violations(), testing::IsEmpty());
  }
}

TEST(VectorUnit, NewCodeTakesACycleAndLeavesTheRunningCommandAlone) {
  VectorBench bench("vector.lanes=1");
  const Vector first{{60}, {kInput}, {kOutput.address, 480}};
  const Vector second{{60}, {kInput}, {kOutput.address + 480, 480}};
  const Counters alike = bench.run({shift_code(1), {first}, {second}});
  EXPECT_EQ(bench.run({shift_code(1), {first}, shift_code(-5), {second}}).cycles,
            alike.cycles + 1 + kStartCycles);
  EXPECT_EQ(bench.output().at(10), 9);
  EXPECT_EQ(bench.output().at(130), 15);
}

TEST(VectorUnit, EveryCycleHasACauseAroundCode) {
  const Matmul matmul{.a = 4096, .b = 8192, .sums = 16384, .m = 32, .n = 32, .k = 64};
  const Load slow{.local = 32768, .rows = 1, .cols = 65536};
  for (const Fidelity fidelity : {Fidelity::tile, Fidelity::cycle}) {
    VectorBench bench("", {.fidelity = fidelity});
    const Counters counters =
        bench.run({{slow}, {matmul}, shift_code(1), {kShift, {3, 0, 0}}, {matmul}});
    EXPECT_EQ(counters.cycles, counters.compute_cycles + test::stall_cycles(counters));
    EXPECT_GT(counters.stall_load, 0);
  }
}

TEST(VectorUnit, KeepsTheStatisticsOfRowsThatComeInParts) {
  const VectorProgram sums{{{DType::int32, 1, {120, 1}}}, {}, {{Function::sum, {0}}},
                           {DType::int32, 1, {1}},        2,  1};
  const LocalRange rest{kInput.address + 4 * 50, kInput.bytes - 4 * 50};
  VectorBench bench;
  bench.run({{encode(sums).at(0)},
             {Vector{{2, 50}, {kInput}, {}, {120, 0}}},
             {Vector{{2, 70}, {rest}, kOutput, {120, 50}}}});
  EXPECT_EQ(bench.output().at(0), 119 * 60);
  EXPECT_EQ(bench.output().at(1), 359 * 60);
}

TEST(VectorUnit, RefusesWhatItsProgramCannotRun) {
  VectorBench bench("sram.kib=4");
  EXPECT_EQ(bench.fault_of({shift_code(1), {kShift}}), Fault::none);
  EXPECT_EQ(bench.fault_of({{kShift}}), Fault::field) << "the code of an earlier submission";
  EXPECT_EQ(bench.fault_of({shift_code(1), {Vector{{0}, {kInput}, kOutput}}}), Fault::field);
  EXPECT_EQ(bench.fault_of({shift_code(1), {kShift}, {Vector{{121}, {kInput}, kOutput}}}),
            Fault::local_address);
  EXPECT_EQ(bench.fault_of({shift_code(1), {Vector{{1}, {kInput}, {4093, 4}}}}),
            Fault::local_address);
  const LocalRange shifted{kInput.address + 4, kInput.bytes};
  EXPECT_EQ(bench.fault_of({shift_code(1), {Vector{{1}, {kInput}, shifted}}}),
            Fault::local_address);
  EXPECT_EQ(bench.fault_of({shift_code(1), {Vector{{1}, {kInput}, kInput}}}), Fault::none)
      << "in place";
  EXPECT_EQ(bench.fault_of({shift_code(1), {kShift}, {Vector{{1}, {kOutput}, kInput}}}),
            Fault::none);  // It runs one command at a time.
  EXPECT_EQ(bench.fault_of({shift_code(1), {kShift}}), Fault::none);
}

}  // namespace
}  // namespace systole
