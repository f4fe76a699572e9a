#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>

#include "sc_models/memory/dram_counters.h"
#include "sc_models/spec/device_config.h"
#include "sw/io/memory_trace.h"

// A stream of requests through the main memory's TLM target, with no core, interconnect or L2.
namespace systole {

struct LinkProbe;

/// So that a replay needs the same host memory however long the trace and the latency are.
inline constexpr uint64_t kMostRequestsInFlight = 65536;

struct ReplayResult {
  uint64_t reads = 0;
  uint64_t writes = 0;
  uint64_t bytes = 0;
  uint64_t cycles = 0;          ///< Of the memory, until the last request finishes; at least 1.
  double read_latency_ns = 0;   ///< From acceptance, summed over the reads.
  bool held_back = false;       ///< A request had to wait for kMostRequestsInFlight.
  bool may_be_decimal = false;  ///< See MemoryTrace.
  DramCounters counters;
};

/// Gives the next request, or nothing at the end.
using RequestSource = std::function<std::optional<TraceRequest>()>;

/// Offers the requests in order, each no earlier than its cycle, and as fast as they are accepted.
/// They must lie within the memory.
ReplayResult replay(const DeviceConfig& device, const RequestSource& source,
                    uint32_t request_bytes = kTraceRequestBytes, const LinkProbe* probe = nullptr);

/// The same for a file, telling `on_progress` now and then the share of it that is done.
ReplayResult replay_file(const DeviceConfig& device, const std::string& path,
                         const std::function<void(const std::string&, double)>& on_progress);

}  // namespace systole
