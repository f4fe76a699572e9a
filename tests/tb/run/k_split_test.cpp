// Products whose K is split over cores.

#include <fmt/core.h>
#include <gmock/gmock.h>

#include "tb/report/tables.h"
#include "tests/support/errors.h"
#include "tests/support/networks.h"
#include "tests/support/protocol/watch.h"
#include "tests/support/random_runs.h"
#include "tests/support/tensors.h"

namespace systole {
namespace {

using test::device_with;
using test::output_bytes;
using test::run_gemm;
using test::total_of;

uint64_t split_of(const RunResult& result) {
  return std::get<RatedPlan>(result.layers.at(0).mapping.plan).plan.split;
}

TEST(SplitK, LetsEveryCoreWorkOnOneTile) {
  const auto run = [](const std::string& cores) {
    return run_gemm(device_with("memory.kind=ideal dma.bytes_per_cycle=256 " + cores),
                    {{32, 32, 65536}}, {.simulation = test::timing_only()});
  };
  const RunResult eight = run("cores=8");
  EXPECT_GT(ratio(total_of(run("")).cycles, total_of(eight).cycles), 7.1);
  EXPECT_EQ(total_of(eight).store_bytes, 8 * 32 * 32 * 4) << "seven partial sums, and the result";
  EXPECT_THAT(explanation(eight, 0), testing::AllOf(testing::HasSubstr("split=8"),
                                                    testing::HasSubstr("8 cores have 8192 of K")));
}

TEST(SplitK, ChangesTheBitsOfFloatsOnlyIfAsked) {
  const auto run = [](const std::string& settings, const Tiling& tiling = {}) {
    RunResult result =
        run_gemm(device_with("memory.kind=ideal " + settings),
                 {.shape = {9, 7, 4000}, .tiling = tiling}, {.dtype = DType::fp16, .verify = true});
    EXPECT_EQ(mismatch_in(result), "");
    return result;
  };
  const std::vector<uint8_t> whole = output_bytes(run(""));
  EXPECT_EQ(output_bytes(run("cores=4")), whole);
  EXPECT_EQ(split_of(run("cores=4 mapper.split_floats=true")), 4);
  const std::vector<uint8_t> thirds = output_bytes(run("cores=3", {.split = 3}));
  EXPECT_NE(thirds, whole);
  EXPECT_EQ(output_bytes(run("cores=7 array.rows=4 sram.kib=4 l2.kib=8", {.split = 3})), thirds);
}

TEST(SplitK, GivesRightBitsAndEqualCyclesOnAnyDevice) {
  for (uint64_t seed = 0; seed < 40 && !HasFailure(); ++seed) {
    Random random(seed);
    const std::string settings =
        test::random_settings(random) +
        "mapper.tune=false sram.kib=8 acc.kib=0 cores=" + std::to_string(random.between(3, 7));
    const Shape shape =
        random.one_in(2)
            ? Shape(
                  GemmShape{random.between(1, 40), random.between(1, 40), random.between(65, 400)})
            : ConvShape{1, {5, 3, 1, 1, 1, 1}, {4, 2}, 2 * random.between(11, 40), 6, 2};
    SCOPED_TRACE(fmt::format("seed {}: {} with{}", seed, describe(shape), settings));
    GraphBuilder builder;
    const View sums = test::add_layer(
        builder, {"split", shape, random.one_in(2), random.one_in(2), {.split = 3}});
    builder.label = {.name = "tail", .stands_alone = true};
    const Workload workload = test::ending_in(builder, builder.apply(Function::gelu, {sums}));

    const test::ProtocolWatch watch;
    RunOptions options{.simulation = {.probe = watch.probe()},
                       .dtype = random.among({DType::int8, DType::fp16}),
                       .verify = true,
                       .unit = random.among({Unit::array, Unit::mma})};
    const RunResult result = test::run_workload(device_with(settings), workload, options);
    EXPECT_GT(split_of(result), 1);
    EXPECT_EQ(mismatch_in(result), "");
    EXPECT_THAT(watch.violations(), testing::IsEmpty());
    options.simulation = test::timing_only();
    options.verify = false;
    EXPECT_EQ(total_of(test::run_workload(device_with(settings), workload, options)),
              test::without_values(total_of(result)));
  }
}

TEST(SplitK, AddsCOnceAndGivesItsMemoryBack) {
  Platform platform(device_with("cores=4"));
  Driver& driver = platform.driver();
  const Buffer a = test::upload(driver, std::vector<int8_t>(2 * 1001, -128));
  const Buffer b = test::upload(driver, std::vector<int8_t>(1001 * 3, -128));
  const Buffer sums = test::upload(driver, std::vector<int32_t>(6, INT32_MAX));
  const uint64_t free_bytes = driver.free_bytes();
  driver.enqueue(
      Gemm{.shape = {2, 3, 1001}, .a = a, .b = b, .d = sums, .c = sums, .tiling = {.split = 4}});
  EXPECT_EQ(driver.wait().size(), 1);
  EXPECT_THAT(test::download<int32_t>(driver, sums), testing::Each(INT32_MIN + 1001 * 16384 - 1));
  EXPECT_EQ(driver.free_bytes(), free_bytes);
}

TEST(SplitK, GivesWayToAFullMemoryAndSpoilsNothingThatIsQueued) {
  constexpr int32_t kDepth = 8192;
  Platform platform(device_with("cores=4 memory.kind=ideal"));
  Driver& driver = platform.driver();
  const Buffer ones = test::upload(driver, std::vector<int8_t>(2 * kDepth, 1));
  const Buffer sums = test::upload(driver, std::vector<int32_t>(4, 0));
  const Gemm gemm{.shape = {2, 2, kDepth}, .a = ones, .b = ones, .d = sums, .c = sums};
  Gemm whole = gemm;
  whole.tiling.split = 1;
  const Program with_a_split = driver.compile({{whole}, {gemm}});
  ASSERT_GT(std::get<RatedPlan>(with_a_split.mappings().back().plan).plan.split, 1);

  driver.allocate(driver.free_bytes());
  driver.enqueue(gemm);
  EXPECT_THAT([&] { driver.enqueue(with_a_split); }, test::refuses("no room", "split=1"));
  driver.enqueue(gemm);
  EXPECT_EQ(driver.wait().size(), 2);
  EXPECT_THAT(test::download<int32_t>(driver, sums), testing::Each(2 * kDepth));
}

TEST(SplitK, NeedsACoreForEachPartThatThereIs) {
  const auto run = [](uint64_t k) {
    return run_gemm(device_with("cores=2"), {.shape = {4, 4, k}, .tiling = {.split = 3}}, {});
  };
  EXPECT_THAT([&] { run(129); }, test::refuses("split=3", "the device has 2"));
  EXPECT_EQ(split_of(run(128)), 2);
  EXPECT_EQ(split_of(run(64)), 1);
}

}  // namespace
}  // namespace systole
