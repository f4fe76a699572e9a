#include <algorithm>

#include "sc_models/spec/core_timing.h"

namespace systole {
namespace {

constexpr uint32_t kPlainSetupCycles = 8;

/// A first row other than 0 has to be taken apart into its digits.
uint32_t setup_cycles_of(const RowPattern& pattern) {
  const auto levels = static_cast<uint32_t>(
      std::ranges::count_if(pattern.counts, [](uint32_t count) { return count != 0; }));
  return kPlainSetupCycles + (pattern.first_row == 0 ? 0 : levels * kDivideCycles);
}

}  // namespace

uint32_t walk_setup_cycles(const Load& load) { return setup_cycles_of(load.pattern); }

uint32_t walk_setup_cycles(const Gather& /*gather*/) { return 2 * kDivideCycles + 24; }

uint32_t walk_setup_cycles(const Store& store) { return setup_cycles_of(store.pattern); }

}  // namespace systole
