// Fused attention, from the graph to the device's bits and counters. To try more seeds:
// --gtest_shuffle --gtest_random_seed=1 --gtest_repeat=100.

#include <gmock/gmock.h>

#include <array>
#include <cmath>
#include <functional>
#include <limits>
#include <utility>

#include "sc_models/base/error.h"
#include "sw/ir/seeding.h"
#include "tb/reference/interpreter.h"
#include "tb/report/tables.h"
#include "tb/run/verifier.h"
#include "tests/support/networks.h"
#include "tests/support/random_runs.h"

namespace systole {
namespace {

using test::output_bytes;
using test::total_of;
using testing::DoubleNear;
using testing::HasSubstr;
using testing::Pointwise;

struct Extras {
  double cap = 0;
  bool keep = false, bias = false, sinks = false;
  Tiling tiling;
};

/// Each tensor has its heads within its tokens, as projections and caches leave them.
Workload attention_layer(const AttentionShape& shape, const Extras& extras = {}) {
  GraphBuilder builder;
  const auto by_head = [&](uint64_t tokens, uint64_t sharing, uint64_t depth) {
    const View all = test::seeded(builder, {tokens, shape.heads, sharing, depth}, Origin::state);
    return builder.transpose(all, {1, 2, 0, 3});
  };
  const std::array operands{by_head(shape.queries, shape.sharing, shape.depth),
                            by_head(shape.keys, 1, shape.depth),
                            by_head(shape.keys, 1, shape.value_depth)};
  AttentionOptions options{2 / std::sqrt(shape.depth), shape.visibility, extras.cap};
  if (extras.keep) {
    options.keep = builder.add({"keep",
                                {shape.heads, 1, 1, shape.keys},
                                Kind::boolean,
                                Origin::input,
                                Seeded{1.5, 1, true}});
  }
  if (extras.bias) options.bias = test::seeded(builder, {shape.sharing, shape.queries, shape.keys});
  if (extras.sinks) options.sinks = test::seeded(builder, {shape.heads, shape.sharing, 1, 1});
  builder.label = {.name = "attention", .tiling = extras.tiling};
  return test::ending_in(builder, builder.attend(operands[0], operands[1], operands[2], options));
}

RunResult verified_run(const Workload& workload, const std::string& settings,
                       RunOptions options = {.dtype = DType::fp16}) {
  options.verify = true;
  RunResult result = test::run_workload(test::device_with(settings), workload, options);
  EXPECT_EQ(mismatch_in(result), "") << settings;
  return result;
}

RunResult timed_run(const AttentionShape& shape, const std::string& settings) {
  return test::run_workload(test::device_with(settings), attention_layer(shape),
                            {.simulation = test::timing_only(), .dtype = DType::fp16});
}

const AttentionPlan& plan_in(const RunResult& result) {
  const auto kind = [](const LayerProfile& row) { return kind_of(row.layer.shape); };
  return std::get<AttentionPlan>(std::ranges::find(result.layers, "attention", kind)->mapping.plan);
}

TEST(AttentionShapes, CountThePairsThatPositionsLeave) {
  Random random(1);
  for (int trial = 0; trial < 2000; ++trial) {
    const AttentionShape shape{.queries = random.between(1, 9),
                               .keys = random.between(1, 9),
                               .visibility = {random.one_in(2), int64_t{random.between(0, 30)} - 12,
                                              random.between(0, 12)}};
    const auto [causal, first, window] = shape.visibility;
    uint64_t pairs = 0;
    for (uint64_t pair = 0; pair < shape.queries * shape.keys; ++pair) {
      const auto behind = static_cast<int64_t>(first + pair / shape.keys - pair % shape.keys);
      const bool is_near = window == 0 || std::cmp_less(std::abs(behind), window);
      pairs += (behind >= 0 || !causal) && is_near ? 1 : 0;
    }
    ASSERT_EQ(shape.visible_pairs(), pairs) << describe(shape) << " from " << first;
  }
}

/// Three queries and three keys, whose scores are the logarithms of 1, 2 and 5.
class SmallAttention : public testing::Test {
 protected:
  View given(const Sizes& shape, const std::vector<double>& numbers, Kind kind = Kind::real) {
    return builder_.add({"t" + std::to_string(builder_.graph.tensors.size()), shape, kind,
                         Origin::input, store(numbers)});
  }

  void expect_results(const AttentionOptions& options, const std::vector<double>& wanted) {
    const std::array operands{given({3, 1}, {1, 1, 1}), given({3, 1}, keys_),
                              given({3, 1}, {8, 2, -4})};
    const Workload workload =
        test::ending_in(builder_, builder_.attend(operands[0], operands[1], operands[2], options));
    EXPECT_THAT(interpret(workload.graph).at(0), Pointwise(DoubleNear(1e-6), wanted));
    EXPECT_THAT(verified_run(workload, "").outputs.at(0).numbers(),
                Pointwise(DoubleNear(0.01), wanted));
  }

  GraphBuilder builder_;
  std::vector<double> keys_{0, std::log(2), std::log(5)};
};

TEST_F(SmallAttention, IsCausal) { expect_results({.visibility = {.causal = true}}, {8, 4, -1}); }

TEST_F(SmallAttention, HasAWindowOnBothSides) {
  expect_results({.visibility = {.window = 2}}, {4, -1, -16.0 / 7});
}

TEST_F(SmallAttention, GivesZeroWhereNothingIsSeen) {
  expect_results({.visibility = {true, -2}}, {0, 0, 8});
}

TEST_F(SmallAttention, GivesASinkItsShare) {
  expect_results({.sinks = given({3, 1}, {std::log(8), -HUGE_VAL, 200})}, {-0.5, -1, 0});
}

TEST_F(SmallAttention, CapsBeforeItsBias) {
  keys_ = {-900, 0, 900};
  expect_results({.cap = std::log(2), .bias = given({3}, {std::log(2), 0, 0})}, {0.5, 0.5, 0.5});
}

TEST_F(SmallAttention, IgnoresWhatAHiddenKeyHolds) {
  keys_[2] = NAN;
  expect_results({.keep = given({3, 3}, {1, 1, 0, 0, 1, 0, 0, 0, 0}, Kind::boolean)}, {4, 2, 0});
}

TEST_F(SmallAttention, TakesAMaskOfTheLowestNumber) {
  const View hides = given({3, 3}, {0, 0, 1, 1, 0, 1, 1, 1, 1}, Kind::boolean);
  const View lowest = builder_.number(std::numeric_limits<float>::lowest());
  expect_results({.bias = builder_.apply(Function::multiply, {hides, lowest})}, {4, 2, 2});
}

AttentionShape random_attention(Random& random) {
  AttentionShape shape{random.between(1, 3),
                       random.among({1U, 1U, 2U, 3U}),
                       random.between(1, random.among({1U, 6U, 40U})),
                       random.between(1, random.among({20U, 300U, 1300U, 1700U})),
                       random.between(1, 12),
                       random.between(1, 12)};
  const auto last = static_cast<int64_t>(shape.keys - shape.queries);
  shape.visibility = {!random.one_in(3), random.among<int64_t>({last, last, last, -3, 110, 500}),
                      random.among({0U, 0U, 0U, 1U, 37U, 600U})};
  return shape;
}

RunOptions random_arithmetic(Random& random) {
  if (random.one_in(2))
    return {
        .dtype = random.among({DType::int8, DType::int16, DType::fp16, DType::bf16, DType::fp32}),
        .unit = Unit::array};
  RunOptions options{.dtype = random.among({DType::int4, DType::int8, DType::e4m3, DType::e5m2,
                                            DType::fp16, DType::bf16, DType::tf32}),
                     .unit = Unit::mma};
  if (random.one_in(3)) options.float_sums = true;
  return options;
}

std::string random_device_for_attention(Random& random) {
  std::string settings = test::random_settings(random);
  settings += std::string("array.dataflow=") + random.among({"os", "os", "os", "ws", "is"});
  settings += " vector.lanes=" + std::to_string(random.among({1, 7, 64}));
  return settings + " sram.kib=" + std::to_string(random.among({4, 9, 32, 1024}));
}

TEST(AnyAttention, IsRightAndHasTheSameBitsOnEveryDevice) {
  const uint64_t round =
      GTEST_FLAG_GET(shuffle) ? testing::UnitTest::GetInstance()->random_seed() : 0;
  int spread = 0;
  int sliced = 0;
  for (uint64_t seed = round * 1000; seed < round * 1000 + 60 && !HasFailure(); ++seed) {
    Random random(seed);
    AttentionShape shape = random_attention(random);
    const bool invites_spreading = seed % 6 == 0;
    if (invites_spreading) {
      shape.heads = 1;
      shape.queries = 1 + shape.queries % 3;
      shape.keys += 1100;
      shape.visibility = {true, random.among({1023, 1099, 3000}), random.among({0U, 700U})};
    }
    const Workload workload = attention_layer(
        shape,
        {random.among({0.0, 0.0, 3.0}), random.one_in(3), random.one_in(3), random.one_in(3)});
    RunOptions options = random_arithmetic(random);
    // The last of these cuts a sum even as it adds zeros.
    const std::string datapath = random.among(
        {"", "", " mma.profile=ada", " mma.profile=b200", " mma.block_length=5 mma.kept_bits=9"});
    const std::string settings =
        random_device_for_attention(random) + datapath +
        (invites_spreading ? " cores=6 vector.lanes=1 memory.kind=ideal" : "");
    SCOPED_TRACE(fmt::format("seed {}: {} in {} with{}", seed, describe(workload.graph),
                             info(*options.dtype).name, settings));
    const RunResult result = verified_run(workload, settings, options);
    EXPECT_EQ(total_of(result).macs, macs_of(shape));
    spread += plan_in(result).spreads_segments ? 1 : 0;
    sliced += plan_in(result).slices > 1 ? 1 : 0;

    const auto run_with = [&](const std::string& device, const SimulationOptions& simulation) {
      options.simulation = simulation;
      return test::run_workload(test::device_with(device), workload, options);
    };
    EXPECT_TRUE(output_bytes(run_with(datapath, {})) == output_bytes(result));
    EXPECT_EQ(total_of(run_with(settings, test::timing_only())),
              test::without_values(total_of(result)));
    if (options.unit == Unit::array && result.device.array.dataflow == Dataflow::os &&
        seed % 4 == 0) {
      const RunResult clocked = run_with(settings, {Fidelity::cycle});
      EXPECT_EQ(total_of(clocked), total_of(result));
      EXPECT_TRUE(output_bytes(clocked) == output_bytes(result));
    }
  }
  EXPECT_GT(spread, 2);
  EXPECT_GT(sliced, 2);
}

TEST(Attention, EndsNearTheInterpreterOverManySegments) {
  const Workload workload =
      attention_layer({2, 2, 5, 1700, 16, 8, {true, 1695, 1500}}, {4, true, true, true});
  Graph graph = workload.graph;
  seed_values(graph, RunOptions().seed);
  EXPECT_THAT(verified_run(workload, "").outputs.at(0).numbers(),
              Pointwise(DoubleNear(1e-3), interpret(graph).at(0)));
}

TEST(Attention, FromSeparateNodesKeepsABiasBesideAMaskThatHidesEveryKey) {
  GraphBuilder builder;
  const auto input = [&](const Sizes& shape) {
    return test::seeded(builder, shape, Origin::input);
  };
  const View queries = input({3, 4});
  const View scores = builder.product(queries, input({4, 9}));
  const View biased = builder.apply(Function::add, {scores, test::seeded(builder, {3, 9})});
  const std::vector<double> hides{0, -1e4, std::numeric_limits<float>::lowest()};
  const View mask =
      builder.add({.shape = {3, 1}, .origin = Origin::constant, .values = store(hides)});
  const View shares = builder.softmax(builder.apply(Function::add, {biased, mask}));
  const Workload workload = test::ending_in(builder, builder.product(shares, input({9, 5})));
  Graph graph = workload.graph;
  seed_values(graph, RunOptions().seed);

  const RunResult result = verified_run(workload, "");
  EXPECT_EQ(kind_of(result.layers.back().layer.shape), "attention");
  EXPECT_THAT(result.outputs.at(0).numbers(), Pointwise(DoubleNear(5e-3), interpret(graph).at(0)));
}

TEST(Attention, HasTheSameBitsInAnyBlocks) {
  const AttentionShape shape{3, 3, 150, 150, 6, 5, {true, 0, 70}};
  const RunResult usual = verified_run(attention_layer(shape), "");
  for (const char* pin : {"m=2", "m=51,groups=2,swap=true", "m=450,groups=1,swap=false"}) {
    const RunResult pinned =
        verified_run(attention_layer(shape, {.tiling = parse_tiling(pin)}), "");
    EXPECT_EQ(plan_in(pinned).tiling().m, parse_tiling(pin).m);
    EXPECT_TRUE(output_bytes(pinned) == output_bytes(usual)) << pin;
  }
}

TEST(Attention, ReadsSharedKeysOnceAndWritesNoScores) {
  const Counters counters = total_of(timed_run({4, 4, 1, 2000, 64, 64}, ""));
  EXPECT_EQ(counters.dram_read_bytes, 2 * 4 * 64 * (4 + 2 * 2000));
  EXPECT_EQ(counters.dram_write_bytes, 2 * 4 * 4 * 64);
}

TEST(Attention, NeitherLoadsNorComputesWhatIsHidden) {
  const auto counters_with = [](const Visibility& visibility) {
    return total_of(timed_run({1, 1, 2048, 2048, 64, 64, visibility}, "sram.kib=256"));
  };
  const Counters all = counters_with({});
  const Counters causal = counters_with({.causal = true});
  EXPECT_LT(causal.cycles, all.cycles * 56 / 100);
  EXPECT_LT(causal.dram_read_bytes, all.dram_read_bytes * 70 / 100);
  EXPECT_LT(counters_with({true, 0, 256}).cycles, all.cycles * 20 / 100);
}

TEST(Attention, KeepsTheSlowerOfItsTwoUnitsAtWork) {
  const AttentionShape shape{4, 1, 512, 512, 64, 64};
  const Counters narrow = total_of(timed_run(shape, ""));
  EXPECT_GT(narrow.vector_busy_cycles, narrow.cycles * 95 / 100);
  const double each_score = real(narrow.vector_operations) / (4 * 512 * 512);
  EXPECT_NEAR(each_score, default_device().vector.softmax_cycles + 1, 0.2);
  const Counters wide = total_of(timed_run(shape, "vector.lanes=128 array.float_stages=1"));
  EXPECT_GT(wide.macs, wide.cycles * 32 * 32 * 95 / 100);
  const Counters staged = total_of(timed_run(shape, "vector.lanes=128"));
  EXPECT_GT(staged.macs, staged.cycles * 32 * 32 * 94 / 100);
}

TEST(Attention, SharesCausalWorkEvenly) {
  const auto cycles_on = [](int cores) {
    const std::string settings = "memory.kind=ideal cores=" + std::to_string(cores);
    return total_of(timed_run({2, 1, 1500, 1500, 64, 64, {.causal = true}}, settings)).cycles;
  };
  EXPECT_LT(cycles_on(7) * 7, cycles_on(1) * 110 / 100);
}

TEST(Attention, SpreadsALongContextOverTheCores) {
  const Workload workload = attention_layer({1, 2, 1, 8000, 32, 32});
  const RunResult one = verified_run(workload, "memory.kind=ideal");
  const RunResult many = verified_run(workload, "memory.kind=ideal cores=8");
  EXPECT_TRUE(output_bytes(one) == output_bytes(many));
  EXPECT_LT(total_of(many).cycles * 5, total_of(one).cycles);
  ASSERT_EQ(many.layers.size(), 1);
  EXPECT_THAT(explanation(many, 0), HasSubstr("16 of 512 keys, spread over the cores"));
}

TEST(Attention, NamesTheSramThatItNeeds) {
  const AttentionShape shape{1, 1, 3, 600, 128, 128};
  const auto run_in_2_kib = [&] { timed_run(shape, "sram.kib=2"); };
  EXPECT_THAT(run_in_2_kib,
              testing::ThrowsMessage<InputError>(HasSubstr("sram.kib to at least 4")));
  verified_run(attention_layer(shape), "sram.kib=4");
}

/// Faults in what the device is told to do, which only the bound can find.
class FaultyAttention : public testing::TestWithParam<DType> {
 protected:
  static uint64_t mismatches_with(const std::function<void(AttentionOperation&)>& plant) {
    const Unit unit = info(GetParam()).on_array ? Unit::array : Unit::mma;
    const RunRequest request{
        attention_layer({2, 2, 12, 600, 16, 16, {true, 588, 550}}, {.keep = true, .sinks = true}),
        default_device(),
        {.dtype = GetParam(), .verify = true, .unit = unit}};
    const PreparedWorkload prepared = prepare(request);
    Platform platform(request.device);
    Executable executable =
        compile(prepared.schedule, platform.driver().capabilities(), {prepared.precision, unit});
    plant(std::get<AttentionOperation>(executable.mappings.at(0).operation));
    Runtime runtime(platform.driver(), executable, /*values=*/true);
    runtime.upload();
    runtime.upload_state();
    Verifier verifier(prepared.workload.graph, executable, runtime, platform,
                      request.device.mma.arithmetic,
                      arithmetic_on(request.device, request.options));
    runtime.run(std::array<size_t, 1>{0});
    return verifier.check(0).mismatches;
  }
};

TEST_P(FaultyAttention, IsFound) {
  EXPECT_EQ(mismatches_with([](auto& /*sound*/) {}), 0);
  EXPECT_GT(mismatches_with([](auto& faulty) { ++faulty.shape.visibility.first_query; }), 0);
  EXPECT_GT(mismatches_with([](auto& faulty) { --faulty.shape.visibility.window; }), 0);
  EXPECT_GT(mismatches_with([](auto& faulty) { faulty.scale *= 1.05; }), 0);
  EXPECT_GT(mismatches_with([](auto& faulty) { faulty.keep.reset(); }), 0);
  EXPECT_GT(mismatches_with([](auto& faulty) { faulty.keys.heads.back().stride = 0; }), 0);
  EXPECT_GT(mismatches_with([](auto& faulty) { std::swap(faulty.keys, faulty.values); }), 0);
}

INSTANTIATE_TEST_SUITE_P(Types, FaultyAttention,
                         testing::Values(DType::fp16, DType::bf16, DType::int8, DType::e4m3));

}  // namespace
}  // namespace systole
