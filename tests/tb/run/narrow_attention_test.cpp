// Narrow caches, and attention that finds its scales as it runs. To try more seeds:
// --gtest_shuffle --gtest_random_seed=1 --gtest_repeat=100.

#include <gmock/gmock.h>

#include <array>
#include <cmath>
#include <functional>
#include <span>
#include <tuple>
#include <utility>

#include "sw/ir/seeding.h"
#include "tb/os/scratch.h"
#include "tb/reference/interpreter.h"
#include "tb/run/verifier.h"
#include "tests/support/errors.h"
#include "tests/support/networks.h"
#include "tests/support/random_runs.h"

namespace systole {
namespace {

using test::output_bytes;
using test::refuses;
using test::total_of;

constexpr std::array kCacheTypes{DType::int8, DType::e4m3, DType::e5m2, DType::int4, DType::mxfp4};

/// How a decoder keeps its cache.
enum class CacheStyle : uint8_t {
  plain,
  in_parts,    ///< Two nodes write each head, as where only a part is rotary.
  latent,      ///< A value is the first half of its key.
  exported,    ///< The past and the new tokens are joined, and that is an output.
  transposed,  ///< Likewise, with the tokens innermost.
  scattered,   ///< Indices say where the new tokens go. It is an output if they are odd in number.
  none,
};

/// Its tensors are tokens × heads × shares × depth.
class Decoder : public GraphBuilder {
 public:
  View tokens(const Sizes& shape, Origin origin, const std::vector<double>& numbers = {}) {
    View view = test::seeded(*this, shape, origin);
    if (!numbers.empty()) graph.tensors.back().values = store(numbers);
    return view;
  }

  /// All positions, of which `added` are the last.
  View cached(const View& added, uint64_t positions, CacheStyle style) {
    Sizes shape = added.shape;
    const uint64_t count = std::exchange(shape[0], positions);
    const uint64_t depth = shape[3];
    label = {.name = "cache"};
    if (style == CacheStyle::none) return tokens(shape, Origin::input);
    if (style == CacheStyle::exported || style == CacheStyle::transposed) {
      const std::vector<size_t> order = style == CacheStyle::exported
                                            ? std::vector<size_t>{0, 1, 2, 3}
                                            : std::vector<size_t>{3, 1, 2, 0};
      shape[0] -= count;
      const View past = tokens({shape[order[0]], shape[1], 1, shape[order[3]]}, Origin::state);
      return transpose(present(past, transpose(added, order), order[0]), order);
    }
    View cache = tokens(shape, Origin::state);
    const View place = slice(cache, 0, positions - count, count);
    if (style == CacheStyle::scattered) {
      scatter(added, slice(ramp(positions), 0, positions - count, count), cache);
      if (count % 2 != 0) output("present", cache);
    } else if (style == CacheStyle::in_parts) {
      copy(slice(added, 3, 0, 1), slice(place, 3, 0, 1));
      copy(slice(added, 3, 1, depth - 1), slice(place, 3, 1, depth - 1));
    } else {
      copy(added, place);
    }
    return cache;
  }

  View present(const View& past, const View& added, size_t dimension = 0) {
    View all = concat({past, added}, dimension);
    graph.tensors[all.tensor].origin = Origin::state;
    output("present", all);
    return all;
  }

  View attention(const View& q, const View& k, const View& v, AttentionOptions options = {}) {
    const auto by_head = [&](const View& x) { return transpose(x, {1, 2, 0, 3}); };
    options.visibility.first_query = static_cast<int64_t>(k.shape[0] - q.shape[0]);
    label = {.name = "attention"};
    return attend(by_head(q), by_head(k), by_head(v), options);
  }
};

Workload decoder_layer(const AttentionShape& shape, CacheStyle style, bool has_extras = false) {
  Decoder decoder;
  const auto added = [&](uint64_t sharing, uint64_t depth) {
    return decoder.tokens({shape.queries, shape.heads, sharing, depth}, Origin::input);
  };
  const View q = added(shape.sharing, shape.depth);
  const View k = decoder.cached(added(1, shape.depth), shape.keys, style);
  const View v = style == CacheStyle::latent
                     ? decoder.slice(k, 3, 0, shape.depth / 2)
                     : decoder.cached(added(1, shape.value_depth), shape.keys, style);
  AttentionOptions options{1 / std::sqrt(shape.depth), shape.visibility};
  if (has_extras) {
    options.cap = 3;
    options.bias = test::seeded(decoder, {shape.sharing, shape.queries, shape.keys});
    options.sinks = test::seeded(decoder, {shape.heads, shape.sharing, 1, 1});
  }
  return test::ending_in(decoder, decoder.attention(q, k, v, options));
}

RunOptions with_cache(DType type) { return {.dtype = DType::fp16, .kv_dtype = type}; }

RunOptions with_dynamic_attention(DType type) {
  return {.dtype = DType::fp16,
          .unit = info(type).on_array ? Unit::array : Unit::mma,
          .scales = Scales::dynamic,
          .layer_types = {{"attention", type, type}}};
}

RunResult checked(RunRequest request) {
  request.options.verify = true;
  RunResult result = run(request);
  EXPECT_EQ(mismatch_in(result), "");
  return result;
}

std::vector<double> results_of(const Workload& workload, const RunOptions& options) {
  return checked({workload, default_device(), options}).outputs.back().numbers();
}

double error_of(std::span<const double> got, std::span<const double> exact) {
  double errors = 0;
  double squares = 0;
  for (size_t i = 0; i < exact.size(); ++i) {
    errors += std::pow(got[i] - exact[i], 2);
    squares += exact[i] * exact[i];
  }
  return std::sqrt(errors / squares);
}

/// Of one rounding of evenly spread numbers, with room to spare.
double usual_error(DType type) {
  if (type == DType::int8) return 0.008;
  return type == DType::e4m3 ? 0.04 : (type == DType::e5m2 ? 0.08 : 0.17);
}

RunOptions random_narrow_types(Random& random) {
  const DType packed = random.among({DType::int4, DType::mxfp4});
  const DType narrow = random.among({DType::int8, DType::e4m3, DType::e5m2, DType::int16});
  RunOptions options = with_dynamic_attention(random.one_in(6) ? DType::int4 : narrow);
  if (random.one_in(2)) {
    options = with_cache(kCacheTypes.at(random.between(0, 4)));
    options.dtype = random.among({DType::fp16, DType::bf16, DType::fp32});
    options.unit = *options.dtype == DType::fp32 || random.one_in(2) ? Unit::array : Unit::mma;
  } else if (random.one_in(2)) {
    options = with_dynamic_attention(narrow);
    options.kv_dtype = packed;
    if (random.one_in(2)) options.scales = Scales::fixed;
  }
  if (options.kv_dtype && options.kv_dtype != DType::mxfp4)
    options.group = random.among({0, 0, 2, 5});
  return options;
}

TEST(AnyNarrowAttention, IsRightAndHasTheSameBitsOnEveryDevice) {
  const uint64_t round =
      GTEST_FLAG_GET(shuffle) ? testing::UnitTest::GetInstance()->random_seed() : 0;
  for (uint64_t seed = round * 1000; seed < round * 1000 + 42 && !HasFailure(); ++seed) {
    Random random(seed);
    RunOptions options = random_narrow_types(random);
    const auto style = static_cast<CacheStyle>(seed % (options.kv_dtype ? 6 : 7));
    const uint64_t grain = is_packed(options.kv_dtype.value_or(DType::int8)) ? 2 : 1;
    AttentionShape shape{random.between(1, 3),
                         random.among({1U, 2U, 3U}),
                         random.between(1, random.among({1U, 9U})),
                         random.between(10, random.among({20U, 300U, 1100U})),
                         grain * (style == CacheStyle::latent ? 2 : 1) * random.between(2, 9),
                         grain * random.between(2, 9),
                         {!random.one_in(3), 0, random.among({0U, 0U, 37U})}};
    const Workload workload = decoder_layer(shape, style, random.one_in(3));
    const std::string settings =
        test::random_settings(random) + "sram.kib=" + std::to_string(random.among({4, 9, 1024}));
    SCOPED_TRACE(fmt::format("seed {}: {} with {}", seed, describe(workload.graph), settings));
    const RunResult result = checked({workload, test::device_with(settings), options});
    EXPECT_TRUE(output_bytes(run({workload, default_device(), options})) == output_bytes(result));
    options.simulation = test::timing_only();
    EXPECT_EQ(total_of(run({workload, test::device_with(settings), options})),
              test::without_values(total_of(result)));
  }
}

TEST(NarrowAttention, EndsNearTheInterpreter) {
  const Workload workload = decoder_layer({2, 2, 3, 40, 64, 64, {true}}, CacheStyle::plain);
  Graph graph = workload.graph;
  seed_values(graph, RunOptions().seed);
  const std::vector<double> exact = interpret(graph).at(0);
  for (const DType type : kCacheTypes) {
    SCOPED_TRACE(info(type).name);
    const double error = error_of(results_of(workload, with_cache(type)), exact);
    EXPECT_LT(error, 1.5 * usual_error(type));
    EXPECT_GT(error, usual_error(type) / 4);
    if (is_packed(type)) continue;
    EXPECT_LT(error_of(results_of(workload, with_dynamic_attention(type)), exact),
              3 * usual_error(type));
    RunOptions fixed = with_cache(DType::int4);
    fixed.dtype = type;
    fixed.unit = Unit::mma;
    EXPECT_LT(error_of(results_of(workload, fixed), exact), 0.2);
  }
}

/// With a window of 1 a query's result is its own token's value.
TEST(NarrowCache, GivesEachTokenItsOwnScale) {
  constexpr uint64_t kDepth = 32;
  const std::vector<double> sizes{3e4, 1e-3, 0, 1, 70};
  Random random(1);
  std::vector<double> values;
  for (uint64_t i = 0; i < sizes.size() * kDepth; ++i)
    values.push_back(sizes[i / kDepth] * (random.between(0, 2000) / 1000.0 - 1));
  Decoder decoder;
  const View x = decoder.tokens({sizes.size(), 1, 1, kDepth}, Origin::input, values);
  const View cache = decoder.cached(x, sizes.size(), CacheStyle::plain);
  const View q = decoder.tokens(x.shape, Origin::input);
  const Workload workload =
      test::ending_in(decoder, decoder.attention(q, cache, cache, {.visibility = {true, 0, 1}}));
  for (const DType type : kCacheTypes) {
    const std::vector<double> got = results_of(workload, with_cache(type));
    for (size_t token = 0; token < sizes.size(); ++token) {
      const auto own = [&](std::span<const double> all) {
        return all.subspan(token * kDepth, kDepth);
      };
      if (sizes[token] == 0) {
        EXPECT_EQ(std::ranges::count(own(got), 0.0), kDepth) << info(type).name;
      } else {
        EXPECT_LT(error_of(own(got), own(values)), usual_error(type)) << info(type).name;
      }
    }
  }
}

/// Whether the host or the device quantised a token, and in which step, makes no difference.
TEST(NarrowCache, GivesALastTokenTheBitsOfAPrefill) {
  constexpr uint64_t kTokens = 9;
  constexpr uint64_t kDepth = 64;
  Random random(2);
  std::vector<double> numbers(kTokens * kDepth);
  for (double& number : numbers) number = random.between(0, 2047) / 512.0 - 2;
  const auto last_result = [&](uint64_t past, DType type) {
    Decoder decoder;
    const auto some = [&](uint64_t first, uint64_t count, Origin origin) {
      const auto part = std::span(numbers).subspan(first * kDepth, count * kDepth);
      return decoder.tokens({count, 1, 1, kDepth}, origin, {part.begin(), part.end()});
    };
    const View before = some(0, past, Origin::state);
    const View all = decoder.present(before, some(past, kTokens - past, Origin::input));
    const View y = decoder.attention(some(past, kTokens - past, Origin::input), all, all,
                                     {0.02, {.causal = true}});
    const RunResult result =
        checked({test::ending_in(decoder, y), default_device(), with_cache(type)});
    EXPECT_EQ(result.outputs.front().numbers(), numbers);
    const std::vector<double> results = result.outputs.back().numbers();
    return std::vector(results.end() - kDepth, results.end());
  };
  for (const DType type : kCacheTypes)
    EXPECT_EQ(last_result(1, type), last_result(kTokens - 1, type)) << info(type).name;
}

TEST(NarrowCache, CostsItsBytesAndThoseOfItsScales) {
  const auto timed = [](uint64_t keys, DType type, uint64_t group = 0) {
    RunOptions options = with_cache(type);
    options.simulation = test::timing_only();
    options.group = group;
    return run({decoder_layer({4, 8, 1, keys, 64, 64}, CacheStyle::plain),
                test::device_with("memory.kind=simple memory.gbps=8"), options});
  };
  const uint64_t wide_cycles = total_of(timed(4096, DType::fp16)).cycles;
  for (const auto& [type, group, head_bytes] : {std::tuple(DType::int8, 0U, 66U),
                                                {DType::e4m3, 16U, 72U},
                                                {DType::int4, 0U, 36U},
                                                {DType::int4, 128U, 34U},
                                                {DType::mxfp4, 0U, 34U}}) {
    SCOPED_TRACE(info(type).name);
    const RunResult shorter = timed(2048, type, group);
    const RunResult longer = timed(4096, type, group);
    const uint64_t more_bytes = uint64_t{2048} * 4 * 2 * head_bytes;
    EXPECT_EQ(longer.stored_bytes - shorter.stored_bytes, more_bytes);
    EXPECT_EQ(total_of(longer).load_bytes - total_of(shorter).load_bytes, more_bytes);
    EXPECT_NEAR(ratio(total_of(longer).cycles, wide_cycles) * 128 / head_bytes, 1, 0.1);
  }
}

TEST(NarrowCache, TakesOnlyItsOwnMemory) {
  const auto prepared = [](DType type) {
    return prepare({decoder_layer({4, 1, 1, 100'000, 64, 64}, CacheStyle::in_parts),
                    default_device(), with_cache(type)});
  };
  EXPECT_NEAR(ratio(memory_bytes_of(prepared(DType::int4).schedule),
                    memory_bytes_of(prepared(DType::fp16).schedule)),
              36.0 / 128, 0.01);
}

TEST(NarrowCache, NeedsNoScalesInSixteenBits) {
  const Workload workload = decoder_layer({2, 2, 3, 140, 5, 7}, CacheStyle::in_parts);
  const DeviceConfig device = test::device_with("array.datapaths=fp32");
  const RunResult wide = checked({workload, device, {.dtype = DType::fp32}});
  const RunResult half =
      checked({workload, device, {.dtype = DType::fp32, .kv_dtype = DType::bf16}});
  EXPECT_EQ(half.layers.size(), wide.layers.size());
  EXPECT_EQ(half.stored_bytes * 2, wide.stored_bytes);
}

TEST(NarrowCache, IsRefusedWhereItCannotAct) {
  const auto running = [](CacheStyle style, uint64_t depth, const RunOptions& options) {
    return [=] { results_of(decoder_layer({1, 1, 1, 4, depth, depth}, style), options); };
  };
  EXPECT_THAT(running(CacheStyle::none, 4, with_cache(DType::int8)),
              refuses("--kv", "no KV cache"));
  EXPECT_THAT(running(CacheStyle::plain, 4, with_cache(DType::bf16)),
              refuses("--kv bf16", "narrower", "fp16"));
  EXPECT_THAT(running(CacheStyle::plain, 4, {.dtype = DType::int8, .kv_dtype = DType::e4m3}),
              refuses("--kv e4m3", "narrower", "int8"));
  EXPECT_THAT(running(CacheStyle::plain, 5, with_cache(DType::int4)),
              refuses("--kv int4", "heads of 5"));

  Decoder decoder;
  const View cache = decoder.tokens({4, 1, 1, 6}, Origin::state);
  const View q = decoder.tokens({1, 1, 1, 6}, Origin::input);
  decoder.label.name = "half";
  decoder.copy(decoder.slice(q, 3, 0, 3), decoder.restride(cache, 18, {1, 1, 1, 3}, {0, 0, 0, 1}));
  const Workload workload = test::ending_in(decoder, decoder.attention(q, cache, cache));
  EXPECT_THAT([&] { results_of(workload, with_cache(DType::int8)); },
              refuses("'half' writes only a part of a head"));
  results_of(workload, with_dynamic_attention(DType::int8));
}

TEST(NarrowCache, OfTheOperandsTypeIsNoChange) {
  const Workload workload = decoder_layer({2, 1, 2, 9, 4, 4}, CacheStyle::plain);
  for (const DType type : {DType::fp16, DType::int8}) {
    EXPECT_EQ(total_of(run({workload, default_device(), {.dtype = type, .kv_dtype = type}})),
              total_of(run({workload, default_device(), {.dtype = type}})));
  }
}

TEST(NarrowCache, ServesEveryKindOfDecoder) {
  const std::string sizes = R"("vocab_size": 20, "hidden_size": 16, "intermediate_size": 8,
      "num_hidden_layers": 1, "num_attention_heads": 2})";
  for (const char* const family :
       {R"("mistral", "num_key_value_heads": 1, "sliding_window": 4)", R"("gpt2")",
        R"("phi", "partial_rotary_factor": 0.25)",
        R"("t5", "d_model": 16, "d_kv": 4, "d_ff": 8, "num_layers": 1, "num_heads": 2)",
        R"("deepseek_v3", "first_k_dense_replace": 1, "kv_lora_rank": 12, "q_lora_rank": 6,
           "qk_nope_head_dim": 5, "qk_rope_head_dim": 4, "v_head_dim": 7)"}) {
    SCOPED_TRACE(family);
    ScratchFolder folder;
    folder.write("config.json", fmt::format(R"({{"model_type": {}, {})", family, sizes));
    const auto stored_bytes = [&](const ImportOptions& asked, const RunOptions& options) {
      return checked({WorkloadFile{folder.path(), asked}, default_device(), options}).stored_bytes;
    };
    const ImportOptions decode{.batch = 2, .phase = Phase::decode, .seq = 150};
    EXPECT_LT(stored_bytes(decode, with_cache(DType::e4m3)),
              stored_bytes(decode, with_cache(DType::fp16)));
    const ImportOptions generation{.batch = 2, .seq = 3, .generate = 4};
    stored_bytes(generation, with_cache(DType::int4));
    stored_bytes(generation, {.dtype = DType::int8, .kv_dtype = DType::mxfp4});
    RunOptions dynamic{.dtype = DType::int8, .scales = Scales::dynamic};
    dynamic.layer_types = {{"*attention", DType::int8}};
    stored_bytes(generation, dynamic);
  }
}

TEST(NarrowAttention, WrapsNoSumOfInt16) {
  Decoder decoder;
  const auto all = [&](uint64_t tokens, double value) {
    return decoder.tokens({tokens, 1, 1, 200}, Origin::input, std::vector(tokens * 200, value));
  };
  const std::array operands{all(1, -0.125), all(300, -0.125), all(300, -3)};
  AttentionOptions options{.sinks = decoder.constant({1, 1}, std::array{3.125 + std::log(300)})};
  const Workload workload =
      test::ending_in(decoder, decoder.attention(operands[0], operands[1], operands[2], options));
  const RunResult result =
      checked({workload, default_device(), with_dynamic_attention(DType::int16)});
  EXPECT_THAT(result.outputs.at(0).numbers(), testing::Each(testing::DoubleNear(-1.5, 2e-3)));
}

/// Faults in what the device is told to do, which only the bound can find.
uint64_t mismatches_with_scales(const std::function<void(AttentionOperation&)>& plant) {
  RunRequest request{decoder_layer({2, 2, 3, 200, 8, 8}, CacheStyle::plain), default_device(),
                     with_dynamic_attention(DType::int8)};
  request.options.kv_dtype = DType::int4;
  request.options.group = 4;
  request.options.verify = true;
  const PreparedWorkload prepared = prepare(request);
  Platform platform(request.device);
  Executable executable = compile(prepared.schedule, platform.driver().capabilities(),
                                  {prepared.precision, Unit::array, {.may_keep_outputs = false}});
  plant(std::get<AttentionOperation>(executable.mappings.back().operation));
  Runtime runtime(platform.driver(), executable, /*values=*/true);
  runtime.upload();
  runtime.upload_state();
  Verifier verifier(prepared.workload.graph, executable, runtime, platform,
                    request.device.mma.arithmetic, arithmetic_on(request.device, request.options));
  uint64_t mismatches = 0;
  for (size_t layer = 0; layer < executable.mappings.size(); ++layer) {
    runtime.run(std::array{layer});
    mismatches += verifier.check(layer).mismatches;
  }
  return mismatches;
}

TEST(NarrowAttention, WithAWrongScaleIsFound) {
  const auto found = [](const auto& plant) { return mismatches_with_scales(plant) > 0; };
  EXPECT_FALSE(found([](auto& /*sound*/) {}));
  EXPECT_TRUE(found([](auto& faulty) { faulty.key_scales->row_stride = 0; }));
  EXPECT_TRUE(found([](auto& faulty) { faulty.value_scales->heads.back().stride = 0; }));
  EXPECT_TRUE(found([](auto& faulty) { faulty.score_factors->row_stride = 0; }));
  EXPECT_TRUE(found([](auto& faulty) { faulty.result_factors->scale = 1.02F; }));
}

}  // namespace
}  // namespace systole
