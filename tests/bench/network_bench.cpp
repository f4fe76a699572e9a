// Whole networks: how long the largest takes, and how well the mapper chooses.

#include <fmt/core.h>

#include "sc_models/spec/settings.h"
#include "sw/import/workload.h"
#include "tb/os/process.h"
#include "tests/bench/bench.h"
#include "tests/support/plan_search.h"
#include "tests/support/words.h"

namespace systole::bench {
namespace {

void run_llama(benchmark::State& state, const std::string& phase) {
  std::vector<std::string> words = test::words_of(
      "run llama3-8b --device a100 --dtype fp16 --timing-only --seq 2048 --phase " + phase);
  words.insert(words.begin(), SYSTOLE_PROGRAM);
  const Finished finished = run_process(words);
  if (finished.status != 0) throw std::runtime_error(finished.err);
  state.SetIterationTime(finished.cpu_seconds);
  state.counters["peak_MB"] = static_cast<double>(finished.peak_bytes) / 1e6;
}

void search(benchmark::State& state, const Shape& shape) {
  const std::clock_t began = std::clock();
  const test::SearchResult found =
      test::search_all_plans(test::operation_for(shape), default_device());
  state.SetIterationTime(static_cast<double>(std::clock() - began) / CLOCKS_PER_SEC);
  state.counters["plans"] = real(found.plans);
  state.counters["simulated"] = real(found.simulated);
  state.counters["slower_percent"] = 100 * found.regret();
  state.SetLabel(fmt::format("{} takes {}, {} takes {}", describe(found.chosen.tiling()),
                             found.chosen_cycles, describe(found.best.tiling()),
                             found.best_cycles));
}

}  // namespace

void add_language_model_benchmarks() {
  for (const std::string phase : {"prefill", "decode"}) {
    add("llama3-8b " + phase + " on a100",
        [=](benchmark::State& state) { run_llama(state, phase); });
  }
}

void add_mapper_benchmarks() {
  std::vector<Shape> shapes;
  for (const Layer& layer : read_workload("resnet50").layers) {
    if (!is_product(layer.shape) || std::ranges::find(shapes, layer.shape) != shapes.end())
      continue;
    shapes.push_back(layer.shape);
    add("mapper on " + layer.name, [=](benchmark::State& state) { search(state, layer.shape); });
  }
}

}  // namespace systole::bench
