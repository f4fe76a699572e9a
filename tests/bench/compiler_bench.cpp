// How the time to import and compile grows with a graph, and how well tilings are chosen.

#include <fmt/core.h>

#include <algorithm>

#include "sc_models/spec/settings.h"
#include "sw/compiler/compile.h"
#include "sw/import/import.h"
#include "sw/ir/seeding.h"
#include "tb/os/scratch.h"
#include "tests/bench/bench.h"
#include "tests/support/plan_search.h"
#include "tests/sw/import/onnx/builder.h"

namespace systole::bench {
namespace {

/// Residual blocks of four nodes, each with weights of its own.
std::string residual_network(int nodes) {
  test::Net net;
  net.input("x0", "16 64");
  for (int i = 0; i < nodes / 4; ++i) {
    net.weights(fmt::format("w{}", i), {64, 64})
        .weights(fmt::format("b{}", i), {64})
        .op(fmt::format("p{0} = MatMul x{0} w{0}", i))
        .op(fmt::format("s{0} = Add p{0} b{0}", i))
        .op(fmt::format("t{0} = Tanh s{0}", i))
        .op(fmt::format("x{1} = Add t{0} x{0}", i, i + 1));
  }
  return net.output(fmt::format("x{}", nodes / 4)).bytes();
}

void import_and_compile(benchmark::State& state, int nodes) {
  const ScratchFolder folder;
  const std::string path = folder.write("model.onnx", residual_network(nodes));
  const CompileOptions options{.precision = {.dtype = DType::fp16}};
  Workload workload;
  const double import_seconds = cpu_seconds_of([&] {
    workload = import_workload(path, {.reads_weights = false});
    seed_values(workload.graph, 1);
  });
  const double compile_seconds = cpu_seconds_of([&] {
    compile(make_schedule(std::move(workload.graph), options.precision),
            capabilities_of(default_device()), options);
  });
  state.SetIterationTime(import_seconds + compile_seconds);
  state.counters["Import"] = import_seconds;
  state.counters["Compile"] = compile_seconds;
  state.counters["Microseconds a node"] = 1e6 * (import_seconds + compile_seconds) / nodes;
}

void search_tilings(benchmark::State& state) {
  Graph graph = import_workload("resnet50").graph;
  seed_values(graph, 1);
  const Schedule schedule = make_schedule(std::move(graph), {});
  std::vector<Shape> shapes;
  double plans = 0;
  double total_regret = 0;
  double worst_regret = 0;
  state.SetIterationTime(cpu_seconds_of([&] {
    for (const Layer& layer : schedule.layers) {
      if (!is_product(layer.shape) || std::ranges::count(shapes, layer.shape) > 0) continue;
      shapes.push_back(layer.shape);
      const test::SearchResult found =
          test::search_all_plans(test::operation_for(layer.shape), default_device());
      plans += real(found.plans);
      total_regret += found.regret();
      if (found.regret() <= worst_regret) continue;
      worst_regret = found.regret();
      state.SetLabel(fmt::format("worst is {}: {}, against {}", layer.name,
                                 describe(found.chosen.tiling()), describe(found.best.tiling())));
    }
  }));
  state.counters["Products"] = real(shapes.size());
  state.counters["Plans"] = plans;
  state.counters["Slower on average, %"] = 100 * total_regret / real(shapes.size());
  state.counters["At worst, %"] = 100 * worst_regret;
}

}  // namespace

void add_compiler_benchmarks() {
  for (const int thousands : {1, 10, 100}) {
    add(fmt::format("compiler/{},000 nodes", thousands),
        [=](benchmark::State& state) { import_and_compile(state, 1000 * thousands); });
  }
  add("tilings/ResNet-50 in INT8", search_tilings);
}

}  // namespace systole::bench
