#pragma once

#include <functional>
#include <string>

#include "tb/cosim/functional_coverage.h"
#include "tb/cosim/stimulus.h"
#include "tb/verilated/rtl_array.h"

namespace systole {

struct TestOutcome {
  std::string failure;  ///< Empty if the test passed. It begins with the cycle, counted from 0.
  uint64_t cycles_compared = 0;
  uint64_t busy_cycles = 0;  ///< From the RTL's pin.
  uint64_t macs_checked = 0;
  FunctionalCoverage coverage;
};

/// Feeds `rtl` the stimulus, in lockstep with the reference array and under a scoreboard, until it
/// has been idle for a while or anything differs. Pins that carry no meaning get noise.
/// `on_progress` is told now and then the share of the tiles that is done.
TestOutcome run_testbench(RtlArray& rtl, const RtlParameters& parameters, const Stimulus& stimulus,
                          uint64_t seed, const std::function<void(double)>& on_progress = {});

}  // namespace systole
