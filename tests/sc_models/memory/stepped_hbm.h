#pragma once

#include <cstdint>
#include <vector>

#include "sc_models/memory/dram_counters.h"
#include "tests/sc_models/memory/dram_bench.h"

namespace systole::test {

struct SteppedRun {
  std::vector<Outcome> outcomes;
  DramCounters counters;
};

/// An HBM memory as docs/reference/memory.md words it, stepped through every cycle until the last
/// request finishes. Only the settings and the hash come from the model. Requests have no further
/// spans.
SteppedRun step_hbm(const std::vector<Request>& requests, const DeviceConfig& device);

}  // namespace systole::test
