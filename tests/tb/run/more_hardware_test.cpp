// More hardware is never slower. To try more cases, give GoogleTest a seed of its own for each
// round: --gtest_shuffle --gtest_random_seed=1 --gtest_repeat=100.

#include <fmt/core.h>
#include <gmock/gmock.h>

#include "tb/cosim/random.h"
#include "tb/run/lesser_devices.h"
#include "tests/support/devices.h"
#include "tests/support/networks.h"

namespace systole {
namespace {

using test::device_with;
using test::seeded;

/// A run this short can lose more than 2 % to one refresh of the DRAM, or to its few round trips.
constexpr uint64_t kChanceCycles = 400;

struct Ladder {
  std::string key;
  std::vector<uint32_t> values;
};

const std::vector<Ladder>& ladders() {
  static const std::vector<Ladder> all{{"cores", {1, 2, 3, 4, 8}},
                                       {"sram.kib", {96, 128, 192, 256, 384, 512, 1024}},
                                       {"acc.kib", {32, 64, 128, 256}},
                                       {"l2.kib", {256, 512, 1024, 4096}},
                                       {"memory.channels", {1, 2, 3, 4, 8}},
                                       {"memory.gbps", {8, 16, 32, 64, 128}},
                                       {"dma.bytes_per_cycle", {16, 32, 64, 128, 256}},
                                       {"interconnect.bytes_per_cycle", {16, 32, 64, 256}}};
  return all;
}

/// Has any value but for the setting `open`.
std::string random_device(Random& random, const std::string& open) {
  std::string settings = test::array_of(random.among({16, 32, 64}), random.among({16, 32, 64}));
  settings += fmt::format("array.dataflow={} array.overlap={}",
                          random.among({"os", "os", "ws", "is"}), !random.one_in(3));
  if (open == "memory.gbps" || (open != "memory.channels" && random.one_in(4)))
    settings += " memory.kind=simple";
  for (const auto& [key, values] : ladders()) {
    if (key != open && random.one_in(3))
      settings += fmt::format(" {}={}", key, values[random.bits() % values.size()]);
  }
  return settings;
}

Workload products(Random& random) {
  const GemmShape up{random.between(1, 200), random.between(100, 500), random.between(100, 800)};
  if (random.one_in(2)) return test::chain({up});
  return test::chain({up, GemmShape{up.m, up.k, up.n}});
}

Workload inverted_bottleneck(Random& random) {
  const uint64_t side = random.between(7, 20);
  const uint64_t narrow = 8 * uint64_t{random.between(2, 8)};
  const uint64_t wide = narrow * random.between(2, 6);
  const ConvAxis point{.input = side};
  const ConvAxis window{.input = side, .filter = 3, .pad_before = 1, .pad_after = 1};
  return test::chain({ConvShape{1, point, point, narrow, wide},
                      ConvShape{1, window, window, wide, wide, random.one_in(2) ? wide : 1},
                      ConvShape{1, point, point, wide, narrow}},
                     /*relu=*/true);
}

Workload transformer_block(Random& random) {
  constexpr uint64_t kHeadSize = 64;
  const uint64_t tokens = random.between(8, 100);
  const uint64_t heads = random.between(2, 3);
  const uint64_t width = heads * kHeadSize;
  GraphBuilder builder;
  const auto project = [&](const View& from, uint64_t cols) {
    return builder.product(from, seeded(builder, {from.shape.back(), cols}));
  };
  const View x = seeded(builder, {tokens, width}, Origin::input);
  const auto by_head = [&] {
    return builder.transpose(GraphBuilder::reshape(project(x, width), {tokens, heads, kHeadSize}),
                             {1, 0, 2});
  };
  const View queries = by_head();
  const View keys = by_head();
  const View context = builder.transpose(builder.attend(queries, keys, by_head()), {1, 0, 2});
  const View y = builder.apply(
      Function::add, {project(GraphBuilder::reshape(context, {tokens, width}), width), x});
  const View hidden = builder.apply(Function::gelu, {project(y, 4 * width)});
  return test::ending_in(builder, builder.apply(Function::add, {project(hidden, width), y}));
}

uint64_t cycles_of(const Workload& workload, const std::string& settings, RunOptions options = {}) {
  options.simulation.timing_only = true;
  return test::total_of(test::run_workload(device_with(settings), workload, options)).cycles;
}

class MoreHardware : public testing::TestWithParam<size_t> {};

TEST_P(MoreHardware, IsNeverSlower) {
  const auto& [key, values] = ladders()[GetParam()];
  const uint64_t round =
      GTEST_FLAG_GET(shuffle) ? testing::UnitTest::GetInstance()->random_seed() : 0;
  Random random(round * 100 + GetParam());
  for (const auto make : {products, inverted_bottleneck, transformer_block}) {
    const Workload workload = make(random);
    const std::string settings = random_device(random, key);
    const RunOptions options{.dtype = random.among({DType::int8, DType::fp16}),
                             .unit = random.one_in(5) ? Unit::mma : Unit::array};
    const size_t step = random.bits() % (values.size() - 1);
    const auto with = [&, key = key](uint32_t value) {
      return cycles_of(workload, fmt::format("{} {}={}", settings, key, value), options);
    };
    const uint64_t before = with(values[step]);
    EXPECT_LE(with(values[step + 1]), before + std::max(before / 50, kChanceCycles))
        << key << " from " << values[step] << " to " << values[step + 1] << " with" << settings
        << ", in " << info(*options.dtype).name << " on "
        << kUnitNames[static_cast<size_t>(*options.unit)] << "\n"
        << describe(workload.graph);
  }
}

INSTANTIATE_TEST_SUITE_P(Settings, MoreHardware, testing::Range(size_t{0}, ladders().size()));

TEST(MoreSram, DoesNotMakeATileTakeItAll) {
  const Workload product = test::chain({GemmShape{128, 768, 3072}});
  for (const std::string memory : {"hbm2", "ideal"}) {
    const std::string device = "array.overlap=false memory.kind=" + memory;
    EXPECT_LE(cycles_of(product, device + " sram.kib=256"),
              cycles_of(product, device + " sram.kib=192"));
  }
}

TEST(MoreCores, ThatStayIdleDoNotDisturbTheOthers) {
  const std::string device =
      test::array_of(128, 128) + "sram.kib=512 dma.bytes_per_cycle=16 l2.kib=512 cores=";
  const GemmRequest product{.shape = {384, 768, 3072}};
  const auto total_on = [&](const std::string& cores) {
    return test::total_of(
        test::run_gemm(device_with(device + cores), product, {test::timing_only()}));
  };
  const Counters on_four = total_on("4");
  EXPECT_LE(on_four.cycles, total_on("3").cycles);
  EXPECT_EQ(on_four.cycles, on_four.compute_cycles + test::stall_cycles(on_four));
  EXPECT_GE(on_four.stall_barrier, on_four.cycles / 4);
}

TEST(MoreL2, DoesNotLeaveOneCoreTheLargerBlockOfEveryGroup) {
  const auto cycles_with = [](const std::string& kib) {
    const DeviceConfig device =
        device_with(test::array_of(128, 128) + "array.overlap=false cores=2 l2.kib=" + kib);
    return test::total_of(run({WorkloadFile{"mobilenetv2"}, device, {test::timing_only()}})).cycles;
  };
  EXPECT_LE(cycles_with("1024"), cycles_with("512") * 102 / 100);
}

TEST(MoreChannels, DoNotMakeATransposedLoadCrowdTheBanks) {
  ImportOptions options;
  options.phase = Phase::decode;
  const RunResult result = run({WorkloadFile{"gpt2", options},
                                test::device_with("memory.channels=2"),
                                {test::timing_only()}});
  const Counters& tied_head = result.layers.back().counters;
  EXPECT_LT(tied_head.cycles, tied_head.compute_cycles * 105 / 100);
}

TEST(Tuning, TakesALesserMappingThatIsQuickerAndChangesNoBit) {
  const std::string device = test::array_of(64, 64) + "l2.kib=256 cores=4";
  const GemmRequest product{.shape = {200, 384, 3072}};
  const RunResult plain = test::run_gemm(device_with(device + " mapper.tune=false"), product, {});
  const RunResult tuned = test::run_gemm(device_with(device), product, {});
  EXPECT_LT(test::total_of(tuned).cycles, test::total_of(plain).cycles);
  EXPECT_EQ(test::output_bytes(tuned), test::output_bytes(plain));
  EXPECT_EQ(test::total_of(test::run_gemm(device_with(device), product, {test::timing_only()})),
            test::total_of(tuned));
}

TEST(LesserDevices, ComeDownTheSameRungsFromAnywhere) {
  const auto rungs = [](std::string_view key, const std::string& settings) {
    const Resource& resource = *std::ranges::find(kResources, key, &Resource::key);
    std::string text;
    for (auto device = with_less(resource, device_with(settings)); device;
         device = with_less(resource, *device)) {
      text += setting_text(*device, key) + " ";
    }
    return text;
  };
  EXPECT_EQ(rungs("cores", "cores=13"), "12 8 6 4 3 2 1 ");
  EXPECT_EQ(rungs("cores", "cores=8"), "6 4 3 2 1 ");
  EXPECT_EQ(rungs("l2.kib", "l2.kib=1000"), "512 256 128 0 ");
  EXPECT_EQ(rungs("memory.gbps", "memory.kind=simple memory.gbps=8.5"), "8 4 2 1 ");
  EXPECT_EQ(rungs("memory.gbps", "memory.kind=hbm2"), "");
  EXPECT_EQ(rungs("interconnect.bytes_per_cycle", ""), "");
}

}  // namespace
}  // namespace systole
