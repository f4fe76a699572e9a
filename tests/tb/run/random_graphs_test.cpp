// What must hold for any graph on any device. To try more seeds, give GoogleTest a seed of its own
// for each round: --gtest_shuffle --gtest_random_seed=1 --gtest_repeat=100.

#include <gmock/gmock.h>

#include <cmath>

#include "sw/ir/seeding.h"
#include "tb/reference/interpreter.h"
#include "tests/support/networks.h"
#include "tests/support/protocol/watch.h"
#include "tests/support/random_runs.h"
#include "tests/tb/run/random_graph.h"

namespace systole {
namespace {

RunOptions random_types(Random& random) {
  RunOptions options{.dtype = random.among({DType::int8, DType::int8, DType::int16, DType::fp16,
                                            DType::fp16, DType::bf16, DType::fp32}),
                     .seed = random.bits(),
                     .unit = Unit::array};
  if (random.one_in(3)) {
    options.unit = Unit::mma;
    options.dtype = random.among({DType::int4, DType::int4, DType::int8, DType::e4m3, DType::e5m2,
                                  DType::fp16, DType::tf32});
    if (random.one_in(3)) options.float_sums = true;
  }
  const DType weights =
      random.among({DType::int4, DType::int8, DType::e5m2, DType::e4m3, DType::mxfp4});
  if (random.one_in(3) && can_widen(weights, *options.dtype)) options.weights_dtype = weights;
  if (random.one_in(2)) options.scales = Scales::dynamic;
  if (random.one_in(3) && options.weights_dtype != DType::mxfp4)
    options.group = random.between(1, 9);
  if (options.unit == Unit::mma && options.group % 4 == 0)
    options.is_sparse = options.seed % 2 == 0;
  return options;
}

std::string random_device(Random& random, Unit unit) {
  std::string settings = test::random_settings(random);
  settings += std::string("array.dataflow=") + random.among({"os", "os", "os", "ws", "is"});
  settings += " vector.lanes=" + std::to_string(random.among({1, 7, 64}));
  if (random.one_in(2)) settings += " cores=1";
  if (unit == Unit::mma) settings += " sram.kib=" + std::to_string(random.among({5, 32, 1024}));
  return settings;
}

std::string describe(const RunOptions& options) {
  return fmt::format("{} on {}, weights {} in groups of {}{}{}{}", info(*options.dtype).name,
                     kUnitNames[static_cast<size_t>(*options.unit)],
                     info(options.weights_dtype.value_or(*options.dtype)).name, options.group,
                     options.scales ? ", dynamic" : "", options.float_sums ? ", float sums" : "",
                     options.is_sparse == true ? ", sparse" : "");
}

class AnyGraph : public testing::TestWithParam<int> {
 protected:
  static void for_each_seed(uint64_t count, const std::function<void(Random&)>& check) {
    const uint64_t round =
        GTEST_FLAG_GET(shuffle) ? testing::UnitTest::GetInstance()->random_seed() : 0;
    for (uint64_t i = 0; i < count && !HasFailure(); ++i) {
      const uint64_t seed = round * 10000 + GetParam() * 1000 + i;
      SCOPED_TRACE(fmt::format("seed {}", seed));
      Random random(seed);
      check(random);
    }
  }

  /// Verified, unless it is timing-only.
  RunResult run_on(const std::string& settings, const SimulationOptions& simulation = {}) {
    RunOptions options = options_;
    options.simulation = simulation;
    options.verify = !simulation.timing_only;
    try {
      RunResult result = test::run_workload(test::device_with(settings), workload_, options);
      EXPECT_EQ(mismatch_in(result), "") << context(settings);
      return result;
    } catch (const std::exception& error) {
      ADD_FAILURE() << error.what() << '\n' << context(settings);
      return {};
    }
  }

  std::string context(const std::string& settings) const {
    return fmt::format("{} with{}\n{}", describe(options_), settings, describe(workload_.graph));
  }

  static std::vector<Counters> counters_in(const RunResult& result) {
    std::vector<Counters> counters;
    counters.reserve(result.layers.size());
    for (const LayerProfile& layer : result.layers)
      counters.push_back(test::without_values(layer.counters));
    return counters;
  }

  void check_books(const RunResult& result) {
    uint64_t operations = 0;  // A tail's count with its product.
    for (const LayerProfile& layer : result.layers) {
      const Counters& counters = layer.counters;
      const bool is_kept = layer.mapping.keeping == Keeping::kept;
      kept_ += is_kept ? 1 : 0;
      EXPECT_EQ(counters.macs, macs_of(layer.layer.shape));
      EXPECT_EQ(counters.compute_cycles + test::stall_cycles(counters), counters.cycles);
      EXPECT_LE(std::max(counters.stall_drain, counters.compute_cycles), counters.cycles);
      const auto* rated = std::get_if<RatedPlan>(&layer.mapping.plan);
      const bool stands_apart = !layer.mapping.ahead && layer.mapping.keeping != Keeping::in_tail &&
                                rated != nullptr && rated->plan.split == 1;
      if (stands_apart) {
        EXPECT_EQ(counters.store_bytes == 0, is_kept);
      }
      operations += counters.vector_operations;
      if (const auto* vector = std::get_if<VectorShape>(&layer.layer.shape)) {
        EXPECT_GE(operations, vector->rows * vector->cols);
      }
      if (layer.mapping.keeping != Keeping::in_tail) operations = 0;
    }
  }

  void expect_near_the_interpreter(const std::string& settings, double most_error) {
    const RunResult result = run_on(settings);
    Graph graph = workload_.graph;
    seed_values(graph, options_.seed);
    const std::vector<std::vector<double>> exact = interpret(graph);
    ASSERT_EQ(result.outputs.size(), exact.size());
    for (size_t i = 0; i < exact.size(); ++i) {
      const std::vector<double> got = result.outputs[i].numbers();
      double squared_errors = 0;
      double squares = 0;
      for (size_t j = 0; j < exact[i].size(); ++j) {
        squared_errors += std::pow(got.at(j) - exact[i][j], 2);
        squares += 1 + std::pow(exact[i][j], 2);
      }
      EXPECT_LT(std::sqrt(squared_errors / squares), most_error) << context(settings);
    }
  }

  Workload workload_;
  RunOptions options_;
  int kept_ = 0;
};

TEST_P(AnyGraph, IsRightAndHasTheSameBitsOnEveryDevice) {
  for_each_seed(60, [&](Random& random) {
    workload_.graph = test::random_graph(random, /*smooth=*/false);
    options_ = random_types(random);
    const std::string settings = random_device(random, *options_.unit);
    SCOPED_TRACE(context(settings));
    RunResult tile;
    {
      const test::ProtocolWatch watch;
      tile = run_on(settings, {.probe = watch.probe()});
      EXPECT_THAT(watch.violations(), testing::IsEmpty());
    }
    if (HasFailure()) return;
    check_books(tile);
    EXPECT_EQ(counters_in(run_on(settings, {.timing_only = true})), counters_in(tile));

    const std::string other = random_device(random, *options_.unit);
    EXPECT_TRUE(test::output_bytes(run_on(other)) == test::output_bytes(tile)) << other;
    if (options_.unit == Unit::array && tile.device.array.dataflow == Dataflow::os) {
      const RunResult cycle = run_on(settings, {Fidelity::cycle});
      EXPECT_EQ(counters_in(cycle), counters_in(tile));
      EXPECT_TRUE(test::output_bytes(cycle) == test::output_bytes(tile));
    }
  });
  EXPECT_GT(kept_, 10);
}

TEST_P(AnyGraph, EndsNearTheInterpreter) {
  for_each_seed(40, [&](Random& random) {
    workload_.graph = test::random_graph(random, /*smooth=*/true);
    options_ = {.dtype = DType::fp16, .unit = random.among({Unit::array, Unit::mma})};
    expect_near_the_interpreter(random_device(random, *options_.unit), 0.01);
  });
}

TEST_P(AnyGraph, EndsNearTheInterpreterWhenQuantised) {
  for_each_seed(20, [&](Random& random) {
    workload_.graph = test::random_graph(random, /*smooth=*/true);
    options_ = {.dtype = random.among({DType::int8, DType::fp16}),
                .unit = Unit::array,
                .weights_dtype = DType::int8,
                .scales = Scales::dynamic,
                .group = random.between(0, 9)};
    expect_near_the_interpreter(random_device(random, Unit::array), 0.05);
  });
}

// Devices differ in where outputs lie, and in which products have tails and so leave none.
TEST_P(AnyGraph, HasTheSameErrorsOnEveryDevice) {
  const auto errors_on = [&](const std::string& settings) {
    const RunResult result = test::run_workload(test::device_with(settings), workload_, options_);
    std::vector<double> errors;
    for (const std::optional<LayerError>& layer : result.accuracy.value().layers) {
      if (layer) errors.insert(errors.end(), {layer->built_up.sqnr_db(), layer->own.sqnr_db()});
    }
    return errors;
  };
  for_each_seed(12, [&](Random& random) {
    workload_.graph = test::random_graph(random, /*smooth=*/true);
    options_ = {.dtype = random.among({DType::int8, DType::fp16}),
                .unit = Unit::array,
                .scales = Scales::dynamic,
                .accuracy = true};
    const std::string settings = random_device(random, Unit::array);
    const std::vector<double> errors = errors_on(settings);
    EXPECT_THAT(errors, testing::Each(testing::Gt(10))) << context(settings);
    EXPECT_EQ(errors_on(""), errors) << context(settings);
  });
}

INSTANTIATE_TEST_SUITE_P(Seeds, AnyGraph, testing::Range(0, 4));

class AFewGraphs : public AnyGraph {};

TEST_P(AFewGraphs, HaveTheSameBitsAndCountersOnTheRtl) {
  for_each_seed(10, [&](Random& random) {
    workload_.graph = test::random_graph(random, /*smooth=*/false);
    options_ = {.dtype = random.among({DType::int8, DType::fp16, DType::bf16}),
                .unit = Unit::array};
    const std::string settings = test::array_of(3, 5) + "sram.kib=4";
    const RunResult rtl = run_on(settings, {Fidelity::rtl});
    EXPECT_EQ(counters_in(rtl), counters_in(run_on(settings))) << context(settings);
    EXPECT_TRUE(test::output_bytes(rtl) == test::output_bytes(run_on(""))) << context(settings);
  });
}

INSTANTIATE_TEST_SUITE_P(Seeds, AFewGraphs, testing::Values(0));

// Only large products are shared among threads, so random graphs would never be.
TEST(ALargeGraph, HasTheSameBitsOnAnyNumberOfThreads) {
  const Workload network = test::chain({GemmShape{300, 257, 200}, GemmShape{300, 190, 257}}, true);
  const auto bytes_with = [&](const char* threads) {
    setenv("SYSTOLE_THREADS", threads, 1);
    const RunResult result =
        test::run_workload(default_device(), network, {.dtype = DType::fp16, .verify = true});
    unsetenv("SYSTOLE_THREADS");
    EXPECT_EQ(mismatch_in(result), "");
    return test::output_bytes(result);
  };
  EXPECT_TRUE(bytes_with("1") == bytes_with("5"));
}

}  // namespace
}  // namespace systole
