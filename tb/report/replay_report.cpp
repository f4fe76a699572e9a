#include "tb/report/replay_report.h"

#include <fmt/core.h>

#include "sc_models/base/text.h"
#include "sc_models/spec/memory_traits.h"
#include "sc_models/spec/settings.h"
#include "tb/metrics/figures.h"
#include "tb/report/columns.h"
#include "tb/report/records.h"

namespace systole {
namespace {

struct Rates {
  double ns;
  double gbps;
  double bus_utilisation;
  double row_hit_rate;
  double read_latency_cycles;
};

Rates rates_of(const ReplayResult& result, const MemoryTraits& memory) {
  const DramCounters& counters = result.counters;
  const double cycles_per_ns = memory.clock_mhz / 1e3;
  const double ns = ratio(result.cycles, cycles_per_ns);
  return {.ns = ns,
          .gbps = ratio(result.bytes, ns),
          .bus_utilisation = ratio(counters.bus_bytes, ns * memory.peak_gbps),
          .row_hit_rate = ratio(counters.row_hits, counters.reads + counters.writes),
          .read_latency_cycles = ratio(result.read_latency_ns * cycles_per_ns, result.reads)};
}

}  // namespace

std::string replay_table(const ReplayReport& report) {
  const auto& [path, device, result] = report;
  const MemoryTraits memory = traits_of(device.memory);
  const Rates rates = rates_of(result, memory);
  std::string name = setting_text(device, "memory.kind") + " memory";
  std::vector<Row> rows{
      {"requests", fmt::format("{}: {} read, {} written", grouped(result.reads + result.writes),
                               grouped(result.reads), grouped(result.writes))},
      {"cycles", fmt::format("{} at {} MHz", grouped(result.cycles), memory.clock_mhz)},
      {"bandwidth", fmt::format("{:.4g} GB/s", rates.gbps)}};
  if (memory.peak_gbps > 0) {
    rows.push_back(
        {"bus utilisation",
         fmt::format("{} of {:.6g} GB/s", percent(rates.bus_utilisation), memory.peak_gbps)});
  }
  if (result.reads > 0) {
    rows.push_back({"read latency", fmt::format("{:.1f} cycles from acceptance, on average",
                                                rates.read_latency_cycles)});
  }
  if (device.memory.is_hbm()) {
    const uint32_t channels = device.memory.channels;
    name = fmt::format("{} channel{} of {}", channels, channels > 1 ? "s" : "", name);
    rows.insert(rows.end(), {{"row hits", percent(rates.row_hit_rate)},
                             {"activates", grouped(result.counters.activates)},
                             {"refreshes", grouped(result.counters.refreshes)}});
  }
  return fmt::format("{} on {}\n\n{}", printable(path), name, columns(rows, "<<"));
}

Json replay_json(const ReplayReport& report) {
  const auto& [path, device, result] = report;
  const MemoryTraits memory = traits_of(device.memory);
  const Rates rates = rates_of(result, memory);
  return {{"trace", path},
          {"device", settings_record(device)},
          {"peak_gbps", memory.peak_gbps},
          {"requests", result.reads + result.writes},
          {"reads", result.reads},
          {"writes", result.writes},
          {"cycles", result.cycles},
          {"seconds", rates.ns / 1e9},
          {"gbps", rates.gbps},
          {"bus_utilisation", rates.bus_utilisation},
          {"read_latency_cycles", rates.read_latency_cycles},
          {"row_hit_rate", rates.row_hit_rate},
          {"row_hits", result.counters.row_hits},
          {"activates", result.counters.activates},
          {"refreshes", result.counters.refreshes},
          {"held_back", result.held_back}};
}

}  // namespace systole
