// The HBM model alone, through its TLM socket, with no trace to parse.

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <ctime>
#include <random>

#include "sc_models/spec/memory_traits.h"
#include "tb/run/trace_replay.h"
#include "tests/bench/bench.h"
#include "tests/support/devices.h"

namespace systole::bench {
namespace {

constexpr int kReplays = 5;
constexpr uint64_t kLines = 1 << 20;

struct Traffic {
  bool is_random;
  uint32_t bytes;
};

void measure(benchmark::State& state, const DeviceConfig& device, Traffic traffic) {
  const MemoryTraits memory = traits_of(device.memory);
  const uint64_t places = memory.capacity_bytes / traffic.bytes;
  double seconds = INFINITY;
  ReplayResult result;
  for (int i = 0; i < kReplays; ++i) {
    std::mt19937_64 random(1);
    uint64_t sent = 0;
    const auto source = [&]() -> std::optional<TraceRequest> {
      if (sent * traffic.bytes == kLines * kTraceRequestBytes) return std::nullopt;
      const uint64_t place = traffic.is_random ? random() % places : sent;
      ++sent;
      return TraceRequest{place * traffic.bytes};
    };
    const std::clock_t began = std::clock();
    result = replay(device, source, traffic.bytes);
    seconds = std::min(seconds, static_cast<double>(std::clock() - began) / CLOCKS_PER_SEC);
  }
  state.SetIterationTime(seconds);
  state.counters["million_requests_a_second"] = kLines / seconds / 1e6;
  state.counters["simulated_GBps"] = static_cast<double>(result.bytes) /
                                     static_cast<double>(result.cycles) * memory.clock_mhz / 1e3;
}

}  // namespace

void add_hbm_benchmarks() {
  for (const char* settings :
       {"memory.kind=hbm2", "memory.kind=hbm2 memory.channels=8",
        "memory.kind=hbm2 memory.channels=40 cores=2",
        "memory.kind=hbm2 memory.channels=128 cores=2", "memory.kind=hbm2-pc",
        "memory.kind=hbm3 memory.channels=16 cores=2"}) {
    for (const Traffic traffic : {Traffic{false, 4096}, {true, 4096}, {true, 64}}) {
      add(fmt::format("HBM, {} reads of {} bytes, {}", traffic.is_random ? "random" : "sequential",
                      traffic.bytes, settings),
          [=](benchmark::State& state) { measure(state, test::device_with(settings), traffic); });
    }
  }
}

}  // namespace systole::bench
