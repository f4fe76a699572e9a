#pragma once

#include "tb/cosim/mma_plan.h"
#include "tb/cosim/testbench.h"

namespace systole {

/// Feeds `rtl` the stimulus until it has been idle for a while, or anything is wrong. A scoreboard
/// checks the results and the handshakes. Unless it `is_black_box`, it must also keep step with the
/// clocked model.
TestOutcome run_mma_testbench(PinMma& rtl, const MmaParameters& unit, bool is_black_box,
                              const MmaStimulus& stimulus, uint64_t seed,
                              const ShareDone& on_progress = {});

}  // namespace systole
