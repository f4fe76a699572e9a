// The Verilated RTL: how long it takes to build, and how it runs beside the models.

#include <algorithm>
#include <chrono>
#include <cmath>
#include <nlohmann/json.hpp>

#include "sc_models/compute/pe_array.h"
#include "sc_models/spec/float_stages.h"
#include "sc_models/spec/settings.h"
#include "tb/cosim/stimulus.h"
#include "tb/os/process.h"
#include "tb/os/scratch.h"
#include "tb/verilated/rtl_array.h"
#include "tests/bench/bench.h"

namespace systole::bench {
namespace {

/// CPU seconds for a cycle in which every PE multiplies new operands. The best of three.
double seconds_a_cycle(PinArray& array, const RtlParameters& parameters, DType dtype) {
  constexpr size_t kBeats = 64;
  constexpr size_t kCycles = 100 * kBeats;
  Random random(1);
  std::vector<ArrayInputs> beats(kBeats, ArrayInputs(parameters.rows, parameters.cols));
  for (ArrayInputs& in : beats) {
    in.in_valid = true;
    in.dtype = dtype;
    in.depth = parameters.rows;
    in.row_valid.assign(parameters.rows, 1);
    in.col_valid.assign(parameters.cols, 1);
    for (auto* lanes : {&in.a, &in.b}) {
      std::ranges::generate(*lanes,
                            [&] { return draw_operand(random, dtype, OperandMix::finite); });
    }
  }

  // A tile opens in each slot, and none ends.
  std::vector<bool> is_open(stages_of(dtype, parameters.float_stages));
  size_t cycle = 0;
  const auto step = [&] {
    ArrayInputs& in = beats[cycle % kBeats];
    auto open = is_open[cycle++ % is_open.size()];
    in.first = !open;
    const bool is_taken = array.settle(in).in_ready;
    if (open && !is_taken) throw std::logic_error("the array stalls");
    open = is_taken;
    array.clock(in);
  };
  while (std::ranges::count(is_open, false) > 0) step();

  double best = INFINITY;
  for (int attempt = 0; attempt < 3; ++attempt) {
    best = std::min(best, cpu_seconds_of([&] {
                      for (size_t i = 0; i < kCycles; ++i) step();
                    }));
  }
  return best / kCycles;
}

void against_the_rtl(benchmark::State& state, DType dtype) {
  const RtlParameters parameters = rtl_parameters(default_device());
  PeArray clocked(parameters.rows, parameters.cols, parameters.float_stages);
  RtlArray rtl(verilate(load_rtl(), parameters), parameters);
  const double clocked_seconds = seconds_a_cycle(clocked, parameters, dtype);
  const double rtl_seconds = seconds_a_cycle(rtl, parameters, dtype);
  state.SetIterationTime(clocked_seconds);
  state.counters["Cycles a second"] = 1 / clocked_seconds;
  state.counters["The RTL's"] = 1 / rtl_seconds;
  state.counters["Times faster"] = rtl_seconds / clocked_seconds;
}

/// The whole program. The first turn of either may build its RTL, and is then not its quickest.
void in_the_device(benchmark::State& state, const std::string& release, const std::string& dtype) {
  const Words words{"gemm", "256", "256", "1024", "--fidelity", "rtl", "--dtype", dtype, "--json"};
  const Finished finished = against_the_release(state, release, words, 3);
  state.SetIterationTime(finished.cpu_seconds);
  state.counters["Cycles a second"] = state.counters["Cycles"] / finished.cpu_seconds;
}

/// The first run builds the core.
void as_a_whole_core(benchmark::State& state, const std::string& dtype) {
  Words words{"gemm", "256", "256", "1024", "--advice", "none", "--dtype", dtype, "--json"};
  const double model_seconds = quickest_run(words).cpu_seconds;
  words.insert(words.end(), {"--fidelity", "core"});
  run_systole(words);
  const Finished finished = run_systole(words);
  const double cycles = nlohmann::json::parse(finished.out)["total"]["cycles"];
  state.SetIterationTime(finished.cpu_seconds);
  state.counters["Cycles a second"] = cycles / finished.cpu_seconds;
  state.counters["Times the fast model's"] = finished.cpu_seconds / model_seconds;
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

void add_rtl_benchmarks(const Baselines& baselines) {
  add("rtl/gemm 32 32 32 --fidelity rtl", first_and_cached_start);
  for (const DType dtype : {DType::int8, DType::fp16, DType::bf16}) {
    add("rtl/Clocked array in " + std::string(info(dtype).name),
        [=](benchmark::State& state) { against_the_rtl(state, dtype); });
  }
  for (const std::string dtype : {"int8", "fp16"}) {
    add("rtl/gemm 256 256 1024 --fidelity rtl --dtype " + dtype,
        [=](benchmark::State& state) { in_the_device(state, baselines.release, dtype); });
    add("rtl/gemm 256 256 1024 --fidelity core --dtype " + dtype,
        [=](benchmark::State& state) { as_a_whole_core(state, dtype); });
  }
}

}  // namespace systole::bench
