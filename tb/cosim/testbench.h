#pragma once

#include <functional>

#include "tb/cosim/stimulus.h"
#include "tb/cosim/test_outcome.h"
#include "tb/verilated/rtl_parameters.h"

namespace systole {

/// What an array is held to, beside the protocol and plain arithmetic.
enum class Comparison : uint8_t {
  lockstep,              ///< The reference array, cycle for cycle.
  lockstep_until_stall,  ///< Likewise from each reset to the first stall.
  black_box,             ///< Nothing.
};

using ShareDone = std::function<void(double share)>;

/// Feeds `rtl` the stimulus until it has been idle for a while, or anything is wrong.
TestOutcome run_testbench(PinArray& rtl, const RtlParameters& array, Comparison comparison,
                          const Stimulus& stimulus, uint64_t seed,
                          const ShareDone& on_progress = {});

}  // namespace systole
