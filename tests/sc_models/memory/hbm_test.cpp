#define SC_INCLUDE_DYNAMIC_PROCESSES
#include <fmt/format.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <random>

#include "sc_models/base/error.h"
#include "sc_models/spec/memory_traits.h"
#include "tests/sc_models/memory/dram_bench.h"
#include "tests/sc_models/memory/stepped_hbm.h"

namespace systole::test {
namespace {

constexpr uint64_t kPage = 2048;
constexpr uint64_t kRow = 16 * kPage;  // To the next row of the same bank, with one channel.

TEST(Hbm, IdleLatenciesAre31ClosedAnd17HitAnd45Conflict) {
  const auto seen = DramBench(hbm2()).initiator.run({{0}, {64, false, 100}, {kRow, false, 200}});
  EXPECT_EQ(seen[0].finished_ns, 31);
  EXPECT_EQ(seen[1].finished_ns, 100 + 17);
  EXPECT_EQ(seen[2].finished_ns, 200 + 45);
}

TEST(Hbm, ALoneWriteDrainsAndIsAnsweredWhenItFinishes) {
  EXPECT_EQ(DramBench(hbm2()).initiator.run({{0, true}})[0].finished_ns, 1 + 14 + 6);
}

TEST(Hbm, TakesARequestAtTheNextEdge) {
  const Outcome seen = DramBench(hbm2()).initiator.run({{0, false, 9.001}})[0];
  EXPECT_EQ(seen.accepted_ns, 10);
  EXPECT_EQ(seen.finished_ns, 10 + 31);
}

TEST(Hbm, KeepsRefreshingThroughALongIdleStretch) {
  constexpr uint64_t kRefreshes = 1'000'000'000;
  constexpr double kLastRefresh = kRefreshes * 3900;
  DramBench bench(hbm2(2));
  const auto seen = bench.initiator.run({{0}, {0, false, kLastRefresh + 10}});
  EXPECT_EQ(seen[1].finished_ns, kLastRefresh + 260 + 14 + 16);
  EXPECT_EQ(bench.dram.counters().refreshes, 2 * kRefreshes);
}

TEST(Hbm, SpansShareALineOnlyWhenTheyMoveForward) {
  const auto lines_read = [](const std::vector<Span>& after_first_20_bytes) {
    DramBench bench(hbm2());
    bench.initiator.run({{4096, false, 0, 20, after_first_20_bytes}});
    return bench.dram.counters().reads;
  };
  EXPECT_EQ(lines_read({{20, 0, 20}, {44, 0, 20}}), 1);
  EXPECT_EQ(lines_read({{45, 0, 20}}), 2);
  EXPECT_EQ(lines_read({{45, 0, 20}, {65, 0, 20}}), 2);
  EXPECT_EQ(lines_read({{19, 0, 20}}), 2);
  EXPECT_EQ(lines_read({{0, 0, 20}, {0, 0, 20}}), 3);
  EXPECT_EQ(lines_read({{-64, 0, 20}, {20, 0, 20}}), 3);
}

/// One request, and then a long stream in the other direction that would always go before it.
std::vector<Request> passed_over(bool write) {
  std::vector<Request> requests(1000, {0, !write, 0, kPage});
  requests[1] = {kPage, write};
  return requests;
}

TEST(Hbm, NoRequestStarves) {
  for (const bool write : {false, true}) {
    const auto seen = DramBench(hbm2()).initiator.run(passed_over(write));
    EXPECT_EQ(static_cast<int>(seen[1].finished_ns) / 3900, 8) << "refreshes; write " << write;
    EXPECT_GT(seen.back().finished_ns, 64'000);
  }
}

TEST(Hbm, ABurstCostsAFewKernelCycles) {
  std::vector<Request> requests;
  for (uint64_t i = 0; i < 100; ++i) requests.push_back({i * 4096, false, 0, 4096});
  DramBench bench(hbm2());
  bench.initiator.run(requests);
  EXPECT_LT(sc_core::sc_delta_count(), 4 * requests.size());
}

void expect_same_as_stepping(const std::vector<Request>& requests, const DeviceConfig& device,
                             bool annotate = false) {
  const SteppedRun expected = step_hbm(requests, device);
  DramBench bench(device);
  bench.initiator.annotate = annotate;
  const auto seen = bench.initiator.run(requests);
  for (size_t i = 0; i < requests.size(); ++i) {
    ASSERT_EQ(seen[i].accepted_ns, expected.outcomes[i].accepted_ns) << "request " << i;
    ASSERT_EQ(seen[i].finished_ns, expected.outcomes[i].finished_ns) << "request " << i;
  }
  EXPECT_EQ(bench.dram.counters(), expected.counters);
}

/// Lines and bursts over a few rows, back to back or with gaps that can span several refreshes.
std::vector<Request> random_traffic(std::mt19937_64& random, uint32_t channels) {
  const uint64_t span = channels * kPage << random() % 9;
  const uint64_t write_percent = random() % 5 * 25;
  const uint64_t longest = uint64_t{64} << random() % 8;
  std::vector<Request> requests(300);
  double time_ns = 0;
  for (Request& request : requests) {
    if (random() % 8 == 0) time_ns += static_cast<double>(random() % 1000) / 4;
    if (random() % 150 == 0) time_ns += static_cast<double>(random() % 16'000);
    request = {random() % span, random() % 100 < write_percent, time_ns,
               static_cast<uint32_t>(1 + random() % longest)};
  }
  return requests;
}

TEST(Hbm, SkippingCyclesChangesNothing) {
  constexpr std::array<uint32_t, 8> kChannels = {1, 1, 1, 2, 3, 5, 8, 1};
  for (uint64_t seed = 0; seed <= 48; ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937_64 random(seed);
    const uint32_t channels = seed == 48 ? 128 : kChannels[seed % kChannels.size()];
    expect_same_as_stepping(random_traffic(random, channels), hbm2(channels), seed % 3 == 0);
  }
}

TEST(Hbm, SkippingCyclesChangesNothingForAStarvedRequest) {
  for (const bool write : {false, true}) {
    expect_same_as_stepping(passed_over(write), hbm2(1));
    expect_same_as_stepping(passed_over(write), hbm2(2));
    expect_same_as_stepping(passed_over(write), device_with("cores=2"));
  }
}

/// Any kind, with or without hashing and FIFOs.
DeviceConfig random_stack(std::mt19937_64& random) {
  const auto one_of = [&](std::initializer_list<const char*> words) {
    return std::data(words)[random() % words.size()];
  };
  DeviceConfig device = default_device();
  apply_setting(device, "memory.kind", one_of({"hbm2", "hbm2-pc", "hbm3"}));
  apply_setting(device, "memory.channels", one_of({"1", "1", "2", "3", "5"}));
  apply_setting(device, "memory.hash", one_of({"always", "never"}));
  apply_setting(device, "cores", one_of({"1", "2"}));
  apply_setting(device, "interconnect.queue_bytes", one_of({"0", "1", "200", "2048", "32768"}));
  return device;
}

/// Changes about half of the `hbm.*` settings, and refreshes nearly as often as is allowed.
void randomise_hbm(std::mt19937_64& random, DeviceConfig& device) {
  const auto is_valid = [](const DeviceConfig& changed) {
    try {
      validate(changed);
      return true;
    } catch (const InputError&) {
      return false;
    }
  };
  const auto try_to_set = [&](std::string_view key, uint64_t value) {
    DeviceConfig changed = device;
    const Setting& setting = *std::ranges::find(settings(), key, &Setting::key);
    if (setting.set(changed, std::to_string(value)) && is_valid(changed)) device = changed;
  };
  for (const std::string_view key : hbm_keys()) {
    if (random() % 2 == 0 || key == "hbm.clock_mhz") continue;
    const bool is_size = key.ends_with("_bytes");
    try_to_set(key, is_size ? 64 << random() % 7 : 1 + random() % (2 << random() % 6));
  }
  try_to_set("hbm.clock_mhz", 400 + random() % 2000);
  if (random() % 3 == 0) {
    for (uint64_t ns = 1000; ns > 10; ns -= ns / 10) try_to_set("hbm.trefi_ns", ns);
  }
  std::array fields{"row", "stack", "group", "bank", "column", "pc"};
  std::shuffle(fields.begin(), fields.end(), random);
  apply_setting(device, "hbm.address_map", fmt::format("{}", fmt::join(fields, "-")));
}

TEST(Hbm, SkippingCyclesChangesNothingOnAnyKind) {
  for (uint64_t seed = 0; seed < 30; ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937_64 random(seed);
    const DeviceConfig device = random_stack(random);
    expect_same_as_stepping(random_traffic(random, 4 * device.memory.channels), device,
                            seed % 3 == 0);
  }
}

TEST(Hbm, SkippingCyclesChangesNothingWithAnySettings) {
  for (uint64_t seed = 0; seed < 60; ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937_64 random(seed);
    DeviceConfig device = random_stack(random);
    randomise_hbm(random, device);
    std::vector<Request> requests = random_traffic(random, device.memory.channels);
    requests.resize(80);
    // Far apart too, so that the fields in the highest bits vary.
    const uint64_t eighth = traits_of(device.memory).capacity_bytes / 8;
    for (Request& request : requests) {
      request.address = request.address % eighth + random() % 7 * eighth;
    }
    expect_same_as_stepping(requests, device, seed % 3 == 0);
  }
}

TEST(Hbm, ReadingTheCountersChangesNothing) {
  for (uint64_t seed = 0; seed < 20; ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937_64 random(seed);
    const DeviceConfig device = random_stack(random);
    const std::vector<Request> requests = random_traffic(random, device.memory.channels);
    const std::vector<Outcome> expected = DramBench(device).initiator.run(requests);

    DramBench bench(device);
    sc_core::sc_spawn([&] {
      for (int i = 0; i < 2000; ++i) {
        sc_core::wait(static_cast<double>(random() % 200) / 4, sc_core::SC_NS);
        bench.dram.counters();
      }
    });
    const std::vector<Outcome> seen = bench.initiator.run(requests);
    for (size_t i = 0; i < requests.size(); ++i) {
      ASSERT_EQ(seen[i].accepted_ns, expected[i].accepted_ns) << "request " << i;
      ASSERT_EQ(seen[i].finished_ns, expected[i].finished_ns) << "request " << i;
    }
  }
}

}  // namespace
}  // namespace systole::test
