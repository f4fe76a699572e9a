#include "tb/run/extrapolation.h"

#include <algorithm>
#include <utility>

#include "sc_models/base/arithmetic.h"

namespace systole {

bool is_steady(const Counters& sample) {
  const uint64_t at_work = sample.cycles - sample.stall_launch - sample.stall_barrier;
  return sample.compute_cycles >= scaled(at_work, 9, 10);
}

Counters extrapolate(const Counters& shorter, const Counters& longer, uint64_t macs) {
  Counters rest;
  uint64_t stalls = 0;
  for (const CounterField& field : kCounterFields) {
    const uint64_t added =
        longer.*field.member - std::min(longer.*field.member, shorter.*field.member);
    rest.*field.member = scaled(added, macs - longer.macs, longer.macs - shorter.macs);
    if (field.name.starts_with(kStallPrefix)) stalls += rest.*field.member;
  }

  // A stall that shrank counts as none, which leaves the others too large for their sum.
  const uint64_t stalled =
      std::min(stalls, rest.cycles - std::min(rest.cycles, rest.compute_cycles));
  rest.cycles = rest.compute_cycles + stalled;
  uint64_t sum = 0;
  for (const CounterField& field : kCounterFields) {
    if (!field.name.starts_with(kStallPrefix) || stalls == 0) continue;
    const uint64_t before = std::exchange(sum, sum + rest.*field.member);
    rest.*field.member = scaled(sum, stalled, stalls) - scaled(before, stalled, stalls);
  }
  return rest += longer;
}

}  // namespace systole
