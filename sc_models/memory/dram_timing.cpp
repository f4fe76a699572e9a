#include "sc_models/memory/dram_timing.h"

#include "sc_models/memory/hbm_timing.h"
#include "sc_models/tlm/burst.h"
#include "sc_models/tlm/clock.h"

namespace systole {
namespace {

using sc_core::sc_time;

class IdealTiming final : public DramTiming {
 public:
  explicit IdealTiming(DramCompletions& completions) : completions_(completions) {}

  sc_time accept(const DramAccess& access, const sc_time& arrival) override {
    completions_.push({arrival, access});
    return arrival;
  }

 private:
  DramCompletions& completions_;
};

/// One bus for reads and writes, then a fixed, pipelined latency. An access is accepted as its
/// transfer starts, so that the next can be waiting when the transfer ends.
class SimpleTiming final : public DramTiming {
 public:
  SimpleTiming(const MemoryConfig& config, DramCompletions& completions)
      : completions_(completions),
        byte_clock_(config.gbps * config.efficiency * 1e3),
        latency_(config.latency_ns, sc_core::SC_NS) {}

  sc_time accept(const DramAccess& access, const sc_time& arrival) override {
    if (arrival > busy_until_) {
      busy_since_ = busy_until_ = arrival;
      busy_bytes_ = 0;
    }
    const sc_time start = busy_until_;
    const uint64_t bytes = bytes_in(*access.payload);
    busy_bytes_ += bytes;
    total_bytes_ += bytes;
    busy_until_ = busy_since_ + byte_clock_.edge(busy_bytes_);
    if (timeline != nullptr)
      record(0, is_timed_as_write(*access.payload), start, busy_until_, bytes);
    completions_.push({busy_until_ + latency_, access});
    return start;
  }

  DramCounters counters() override { return {.bus_bytes = total_bytes_}; }

 private:
  DramCompletions& completions_;
  Clock byte_clock_;  // A cycle for each byte.
  sc_time latency_;
  // A busy period is timed as a whole, so that rounding does not add up.
  sc_time busy_since_;
  sc_time busy_until_;
  uint64_t busy_bytes_ = 0;
  uint64_t total_bytes_ = 0;
};

}  // namespace

std::unique_ptr<DramTiming> make_dram_timing(const DeviceConfig& device,
                                             DramCompletions& completions) {
  const MemoryConfig& config = device.memory;
  if (config.is_hbm()) return std::make_unique<HbmTiming>(device, completions);
  if (config.kind == MemoryKind::simple) return std::make_unique<SimpleTiming>(config, completions);
  return std::make_unique<IdealTiming>(completions);
}

}  // namespace systole
