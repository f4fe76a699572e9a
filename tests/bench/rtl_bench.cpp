// The Verilated array: how long it takes to build, and how it runs beside the clocked one.

#include <algorithm>
#include <chrono>
#include <ctime>

#include "sc_models/compute/pe_array.h"
#include "tb/cosim/stimulus.h"
#include "tb/os/process.h"
#include "tb/os/scratch.h"
#include "tb/verilated/rtl_array.h"
#include "tests/bench/bench.h"

namespace systole::bench {
namespace {

constexpr uint32_t kArraySide = 32;

/// CPU seconds for a cycle in which every PE multiplies new operands. The best of three.
double seconds_a_cycle(PinArray& array, DType dtype) {
  constexpr uint32_t kDepth = 64;
  constexpr uint32_t kCycles = 100 * kDepth;
  Random random(1);
  std::vector<ArrayInputs> beats(kDepth, ArrayInputs(kArraySide, kArraySide));
  for (ArrayInputs& in : beats) {
    in.in_valid = true;
    in.dtype = dtype;
    in.depth = kArraySide;
    in.row_valid.assign(kArraySide, 1);
    in.col_valid = in.row_valid;
    for (auto* lanes : {&in.a, &in.b}) {
      std::ranges::generate(*lanes,
                            [&] { return draw_operand(random, dtype, OperandMix::finite); });
    }
  }
  beats.front().first = beats.back().last = true;

  std::array<std::clock_t, 3> times{};
  for (std::clock_t& time : times) {
    const std::clock_t began = std::clock();
    for (uint32_t cycle = 0; cycle < kCycles; ++cycle) {
      if (!array.settle(beats[cycle % kDepth]).in_ready) throw std::logic_error("the array stalls");
      array.clock(beats[cycle % kDepth]);
    }
    time = std::clock() - began;
  }
  return static_cast<double>(std::ranges::min(times)) / CLOCKS_PER_SEC / kCycles;
}

void against_the_rtl(benchmark::State& state, DType dtype) {
  const RtlParameters parameters{kArraySide, kArraySide};
  PeArray clocked(kArraySide, kArraySide);
  RtlArray rtl(verilate(load_rtl(), parameters), parameters);
  const double clocked_seconds = seconds_a_cycle(clocked, dtype);
  const double rtl_seconds = seconds_a_cycle(rtl, dtype);
  state.SetIterationTime(clocked_seconds);
  state.counters["Cycles a second"] = 1 / clocked_seconds;
  state.counters["The RTL's"] = 1 / rtl_seconds;
  state.counters["Times faster"] = rtl_seconds / clocked_seconds;
}

/// By the wall clock, from an empty cache, so with Verilator's own library too.
void first_and_cached_start(benchmark::State& state) {
  const ScratchFolder cache;
  const auto seconds_of_a_run = [&] {
    const auto began = std::chrono::steady_clock::now();
    const Finished finished =
        run_process({"env", "SYSTOLE_CACHE=" + cache.path().string(), SYSTOLE_PROGRAM, "gemm", "32",
                     "32", "32", "--fidelity", "rtl"});
    if (finished.status != 0) throw std::runtime_error(finished.err);
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - began).count();
  };
  state.SetIterationTime(seconds_of_a_run());
  state.counters["From the cache"] = seconds_of_a_run();
}

}  // namespace

void add_rtl_benchmarks() {
  add("rtl/gemm 32 32 32 --fidelity rtl", first_and_cached_start);
  for (const DType dtype : {DType::int8, DType::fp16, DType::bf16}) {
    add("rtl/Clocked array in " + std::string(info(dtype).name),
        [=](benchmark::State& state) { against_the_rtl(state, dtype); });
  }
}

}  // namespace systole::bench
