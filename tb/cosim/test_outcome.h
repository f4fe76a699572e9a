#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include "tb/verilated/code_coverage.h"

namespace systole {

/// How often each situation was seen, by a name such as "ragged_rows.fp16". It has those too that
/// could have been seen and were not.
using Bins = std::map<std::string, uint64_t>;

/// Of one run of a testbench, on any kind of RTL.
struct TestOutcome {
  std::string failure;  ///< Empty if the test passed. It begins with the cycle, counted from 0.
  uint64_t cycles_compared = 0;
  uint64_t busy_cycles = 0;  ///< From the RTL's pin.
  uint64_t macs_checked = 0;
  std::optional<uint64_t> first_result_cycle;
  Bins bins;
  CodeCoverage code;  ///< Empty unless it was measured.
};

}  // namespace systole
