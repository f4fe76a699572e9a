// The HBM model alone, through its TLM socket, with no trace to parse.

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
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
  const char* title;
  bool is_random;
  uint32_t bytes;
};

/// Returns the CPU seconds.
double measure(benchmark::State& state, const DeviceConfig& device, Traffic traffic) {
  const uint64_t places = traits_of(device.memory).capacity_bytes / traffic.bytes;
  double seconds = INFINITY;
  for (int i = 0; i < kReplays; ++i) {
    std::mt19937_64 random(1);
    uint64_t sent = 0;
    const auto source = [&]() -> std::optional<TraceRequest> {
      if (sent * traffic.bytes == kLines * kTraceRequestBytes) return std::nullopt;
      const uint64_t place = traffic.is_random ? random() % places : sent;
      ++sent;
      return TraceRequest{place * traffic.bytes};
    };
    seconds = std::min(seconds, cpu_seconds_of([&] { replay(device, source, traffic.bytes); }));
  }
  state.counters[traffic.title] = kLines / seconds / 1e6;
  return seconds;
}

}  // namespace

void add_hbm_benchmarks() {
  for (const char* settings :
       {"memory.kind=hbm2", "memory.kind=hbm2 memory.channels=8",
        "memory.kind=hbm2 memory.channels=40 cores=2",
        "memory.kind=hbm2 memory.channels=128 cores=2", "memory.kind=hbm2-pc",
        "memory.kind=hbm3 memory.channels=16 cores=2"}) {
    add(fmt::format("hbm/{}", settings), [=](benchmark::State& state) {
      double seconds = 0;
      for (const Traffic traffic : {Traffic{"Sequential, 4 KiB", false, 4096},
                                    {"Random, 4 KiB", true, 4096},
                                    {"Random, 64 bytes", true, 64}})
        seconds += measure(state, test::device_with(settings), traffic);
      state.SetIterationTime(seconds);
    });
  }
}

}  // namespace systole::bench
