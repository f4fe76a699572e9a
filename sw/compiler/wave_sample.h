#pragma once

#include "sw/compiler/plan.h"

namespace systole {

/// Asks for only some waves of each very large layer, from which its time can be extrapolated.
/// The short and the long sample cut the same layers, and differ by waves that are typical.
struct WaveSample {
  /// Those waves load about this much into the cores. Layers too small to gain are not cut.
  uint64_t load_bytes = 0;
  bool is_short = false;

  uint64_t most_waves(const Operation& operation, const Plan& plan,
                      const Capabilities& device) const;
};

}  // namespace systole
