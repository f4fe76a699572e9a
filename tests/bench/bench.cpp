#include "tests/bench/bench.h"

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <nlohmann/json.hpp>
#include <stdexcept>

namespace systole::bench {

void add(const std::string& name, std::function<void(benchmark::State&)> measure) {
  const auto once = [measure = std::move(measure)](benchmark::State& state) {
    while (state.KeepRunning()) {
      try {
        measure(state);
      } catch (const std::exception& error) {
        state.SkipWithError(error.what());
      }
    }
  };
  benchmark::RegisterBenchmark(name.c_str(), once)
      ->Iterations(1)
      ->UseManualTime()
      ->Unit(benchmark::kMillisecond);
}

void require(const std::string& path, const std::string& what) {
  if (path.empty()) throw std::runtime_error("skipped, since it needs " + what);
}

Finished run_command(const Words& words) {
  Finished finished = run_process(words);
  if (finished.status != 0) throw std::runtime_error(words.front() + " failed: " + finished.err);
  return finished;
}

Finished run_systole(Words words) {
  setenv("SYSTOLE_THREADS", "1", /*replace=*/1);
  const bool advises = words.front() == "run" || words.front() == "gemm";
  if (advises && std::ranges::count(words, "--advice") == 0)
    words.insert(words.end(), {"--advice", "none"});
  words.insert(words.begin(), SYSTOLE_PROGRAM);
  return run_command(words);
}

Finished quickest_run(const Words& words) {
  std::vector<Finished> runs(9);
  std::ranges::generate(runs, [&] { return run_systole(words); });
  return *std::ranges::min_element(runs, {}, &Finished::cpu_seconds);
}

Finished against_the_release(benchmark::State& state, const std::string& release,
                             const Words& words, int tries) {
  Words theirs = words;
  theirs.insert(theirs.begin(), release);
  Finished best{.cpu_seconds = INFINITY};
  double their_seconds = INFINITY;
  for (int i = 0; i < tries; ++i) {
    if (Finished ours = run_systole(words); ours.cpu_seconds < best.cpu_seconds) best = ours;
    if (!release.empty()) their_seconds = std::min(their_seconds, run_command(theirs).cpu_seconds);
  }
  if (release.empty()) {
    state.SetLabel("no --release to compare with");
  } else {
    state.counters["Times the release's"] = best.cpu_seconds / their_seconds;
  }
  const nlohmann::json total = nlohmann::json::parse(best.out).at("total");
  state.counters["Cycles"] = total.at("cycles").get<double>();
  state.counters["Utilisation, %"] = 100 * total.at("utilisation").get<double>();
  return best;
}

}  // namespace systole::bench
