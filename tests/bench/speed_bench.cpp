// Whole runs of the program, against what a user would run instead.

#include <cblas.h>
#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <random>
#include <vector>

#include "tests/bench/bench.h"
#include "tests/support/files.h"
#include "tests/support/words.h"

namespace systole::bench {
namespace {

void against_scalesim(benchmark::State& state, const std::string& python,
                      const std::string& topology) {
  require(python, "SCALE-Sim");
  require(topology, "--scalesim FILE.csv");
  const Finished ours = quickest_run({"run", topology});
  const Finished theirs =
      run_command({test::source_folder() / "tests/bench/run_scalesim", python, topology});
  state.SetIterationTime(ours.cpu_seconds);
  state.counters["Peak MB"] = peak_mb(ours);
  state.counters["SCALE-Sim"] = theirs.cpu_seconds;
  state.counters["Its peak MB"] = peak_mb(theirs);
  state.counters["Times faster"] = theirs.cpu_seconds / ours.cpu_seconds;
}

/// The two take turns, so that a busy machine slows both.
void against_openblas(benchmark::State& state) {
  constexpr int kSize = 2048;
  constexpr int kTries = 9;
  std::mt19937 random(1);
  std::vector<float> a(kSize * kSize);
  std::ranges::generate(a, [&] { return std::uniform_real_distribution<float>(-1, 1)(random); });
  const std::vector<float> b(a.rbegin(), a.rend());
  std::vector<float> d(a.size());
  openblas_set_num_threads(1);

  const Words words = test::words_of("gemm 2048 2048 2048 --dtype fp16 --set memory.kind=simple");
  double ours = INFINITY;
  double theirs = INFINITY;
  for (int i = 0; i < kTries; ++i) {
    ours = std::min(ours, run_systole(words).cpu_seconds);
    theirs = std::min(theirs, cpu_seconds_of([&] {
                        cblas_sgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, kSize, kSize, kSize,
                                    1, a.data(), kSize, b.data(), kSize, 0, d.data(), kSize);
                      }));
  }
  state.SetIterationTime(ours);
  state.counters["OpenBLAS"] = theirs;
  state.counters["Share of its speed, %"] = 100 * theirs / ours;
  state.SetLabel(fmt::format("its {} kernel", openblas_get_corename()));
}

}  // namespace

void add_speed_benchmarks(const Baselines& baselines) {
  add("scalesim/One product of 512 x 512 x 512", [=](benchmark::State& state) {
    const ScratchFolder folder;
    against_scalesim(state, baselines.scalesim_python,
                     folder.write("gemm.csv", "Layer,M,N,K,\ngemm,512,512,512,\n"));
  });
  add("scalesim/The topology of --scalesim", [=](benchmark::State& state) {
    against_scalesim(state, baselines.scalesim_python, baselines.topology);
  });
  add("openblas/2048 x 2048 x 2048 in FP16", against_openblas);
}

}  // namespace systole::bench
