#pragma once

#include <string>
#include <vector>

#include "sc_models/spec/core_timing.h"
#include "tb/platform/platform.h"
#include "tests/support/devices.h"

// For cycles that are derived by hand from docs/reference/core.md. The ideal memory answers in the
// cycle after it is sent a transaction.
namespace systole::test {

/// The counters of a program and a last barrier, on the ideal memory unless `settings` say
/// otherwise.
inline Counters counters_of_program(const std::vector<Command>& program,
                                    const std::string& settings = "") {
  Platform platform(device_with("memory.kind=ideal " + settings));
  Ring ring(platform.bus(), platform.driver().allocate(128 * kDescriptorBytes));
  for (const Command& command : program) ring.push(command);
  ring.push({Barrier{.last = true}});
  return ring.wait().at(0);
}

/// The cycle in which a submission's first command is offered to its unit.
inline uint64_t first_offer(const Action& action, uint64_t beat_bytes = 64) {
  const uint64_t last_beat = kFetchCycles + ceil_div(kDescriptorBytes, beat_bytes);
  return last_beat + kBufferCycles + check_cycles(action) + kCompareCycles + kStartCycles;
}

/// From that until all have finished, if they outlast the barrier's check.
inline uint64_t cycles_of_program(const std::vector<Command>& program,
                                  const std::string& settings = "") {
  return counters_of_program(program, settings).cycles - kStartCycles -
         first_offer(program.front().action, device_with(settings).dma.bytes_per_cycle);
}

}  // namespace systole::test
