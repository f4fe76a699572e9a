// Whole runs of the program, against what a user would run instead.

#include <cblas.h>
#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <cstdlib>
#include <ctime>
#include <random>
#include <stdexcept>
#include <vector>

#include "tb/os/process.h"
#include "tests/bench/bench.h"
#include "tests/support/files.h"
#include "tests/support/words.h"

namespace systole::bench {
namespace {

using Words = std::vector<std::string>;

constexpr int kTries = 9;

Finished run(const Words& words) {
  Finished finished = run_process(words);
  if (finished.status != 0) throw std::runtime_error(words.front() + " failed: " + finished.err);
  return finished;
}

/// On one thread, or with "" on as many as it chooses.
Finished run_systole(Words words, const char* threads = "1") {
  setenv("SYSTOLE_THREADS", threads, /*replace=*/1);
  words.insert(words.begin(), SYSTOLE_PROGRAM);
  return run(words);
}

Finished quickest_run(const Words& words) {
  std::vector<Finished> runs(kTries);
  std::ranges::generate(runs, [&] { return run_systole(words); });
  return *std::ranges::min_element(runs, {}, &Finished::cpu_seconds);
}

/// Reports the quickest of several runs, and returns its CPU seconds.
double measure_systole(benchmark::State& state, const Words& words) {
  const Finished best = quickest_run(words);
  state.SetIterationTime(best.cpu_seconds);
  state.counters["peak_MB"] = static_cast<double>(best.peak_bytes) / 1e6;
  return best.cpu_seconds;
}

void against_scalesim(benchmark::State& state, const std::string& python,
                      const std::string& topology) {
  if (python.empty()) throw std::runtime_error("SCALE-Sim is not installed");
  const double ours = measure_systole(state, {"run", topology});
  const double timing_only = quickest_run({"run", topology, "--timing-only"}).cpu_seconds;
  const Finished theirs =
      run({test::source_folder() / "tests/bench/run_scalesim", python, topology});
  state.counters["scalesim_s"] = theirs.cpu_seconds;
  state.counters["scalesim_MB"] = static_cast<double>(theirs.peak_bytes) / 1e6;
  state.counters["times_faster"] = theirs.cpu_seconds / ours;
  state.counters["timing_only_ms"] = timing_only * 1e3;
  state.counters["timing_only_times_faster"] = theirs.cpu_seconds / timing_only;
}

/// The two take turns, so that a busy machine slows both.
void against_openblas(benchmark::State& state) {
  constexpr int kSize = 2048;
  std::mt19937 random(1);
  std::vector<float> a(kSize * kSize);
  std::ranges::generate(a, [&] { return std::uniform_real_distribution<float>(-1, 1)(random); });
  const std::vector<float> b(a.rbegin(), a.rend());
  std::vector<float> d(a.size());
  openblas_set_num_threads(1);

  const Words words = test::words_of("gemm 2048 2048 2048 --dtype fp16 --set memory.kind=simple");
  double ours = INFINITY;
  std::chrono::duration<double> threaded(INFINITY);
  double theirs = INFINITY;
  for (int i = 0; i < kTries; ++i) {
    ours = std::min(ours, run_systole(words).cpu_seconds);
    const auto started_at = std::chrono::steady_clock::now();
    run_systole(words, "");
    threaded =
        std::min<decltype(threaded)>(threaded, std::chrono::steady_clock::now() - started_at);
    const std::clock_t began = std::clock();
    cblas_sgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, kSize, kSize, kSize, 1, a.data(), kSize,
                b.data(), kSize, 0, d.data(), kSize);
    theirs = std::min(theirs, static_cast<double>(std::clock() - began) / CLOCKS_PER_SEC);
  }
  state.SetIterationTime(ours);
  state.counters["openblas_ms"] = theirs * 1e3;
  state.counters["share_of_openblas"] = theirs / ours;
  state.counters["threaded_wall_ms"] = threaded.count() * 1e3;
  state.counters["threaded_share"] = theirs / threaded.count();
  state.SetLabel(fmt::format("its {} kernel", openblas_get_corename()));
}

}  // namespace

void add_speed_benchmarks(const std::string& python, const std::string& topology) {
  for (const char* line : {"run resnet18", "run resnet18 --timing-only", "run resnet50",
                           "gemm 256 256 256 --fidelity cycle"}) {
    add(line, [=](benchmark::State& state) { measure_systole(state, test::words_of(line)); });
  }
  add("gemm 512 512 512 against SCALE-Sim", [=](benchmark::State& state) {
    const ScratchFolder folder;
    against_scalesim(state, python, folder.write("gemm.csv", "Layer,M,N,K,\ngemm,512,512,512,\n"));
  });
  if (!topology.empty()) {
    add(std::filesystem::path(topology).filename().string() + " against SCALE-Sim",
        [=](benchmark::State& state) { against_scalesim(state, python, topology); });
  }
  // Last, since a child's peak memory starts from that of this process.
  add("gemm 2048 2048 2048 in fp16 against OpenBLAS", against_openblas);
}

}  // namespace systole::bench
