#include <algorithm>

#include "sc_models/spec/core_timing.h"

// The lengths of the routines in rtl/core/systole_commands_*_steps.sv, which issue a step a cycle.
namespace systole {
namespace {

/// From a step until one can use its result. Operands are chosen, turned into bytes and multiplied,
/// and the result saturates.
constexpr uint32_t kProductSteps = kMultiplyCycles + 3;
/// Operands are chosen, and a row's number has 33 bits.
constexpr uint32_t kQuotientSteps = kDivideCycles + 2;
constexpr uint32_t kDifferenceSteps = 2;

uint32_t pattern_steps(const RowPattern& pattern, bool on_chip) {
  if (!on_chip && !pattern.looks_up()) return 0;
  const auto levels = std::ranges::count_if(pattern.counts, [](uint32_t n) { return n != 0; });
  return (on_chip ? 8 : 2) + static_cast<uint32_t>(levels) * (kQuotientSteps + kProductSteps + 2);
}

struct CheckSteps {
  uint32_t operator()(const Load& load) const {
    if (load.landing == Landing::l2) return 1;
    return 1 + (load.groups.rows != 0 ? kQuotientSteps + 2 : 0) +
           pattern_steps(load.pattern, load.on_chip);
  }
  uint32_t operator()(const Store& store) const {
    return 2 + (store.row_run != 0 ? kQuotientSteps + 1 : 0) +
           pattern_steps(store.pattern, store.on_chip);
  }
  uint32_t operator()(const Gather& gather) const {
    constexpr uint32_t kPixelSteps =
        2 * kQuotientSteps + 4 * kProductSteps + 3 * kDifferenceSteps + 3;
    return kProductSteps + 1 + (gather.on_chip ? kPixelSteps : 0);
  }
  uint32_t operator()(const Matmul& matmul) const {
    const bool divides = matmul.group_run != 1 && matmul.group_run != matmul.k;
    return 3 + (matmul.groups != 1 ? kProductSteps : 0) +
           (matmul.hidden_macs != 0 ? kProductSteps + 1 : 0) + (divides ? kQuotientSteps + 1 : 0) +
           (matmul.is_sparse ? 1 : 0);
  }
  uint32_t operator()(const Vector& /*vector*/) const { return 1 + kMostVectorOperands; }
  uint32_t operator()(const Convolve& /*convolve*/) const { return 2 * kProductSteps + 2; }
  uint32_t operator()(const auto& /*uses_no_local_memory*/) const { return 1; }
};

// A cycle chooses the routines, and the last step's result must arrive.
constexpr uint32_t kCyclesBesideSteps = 1 + kProductSteps;
static_assert(kCyclesBesideSteps + 1 == kShortestCheckCycles);

}  // namespace

uint32_t check_cycles(const Action& action) {
  return kCyclesBesideSteps + std::visit(CheckSteps(), action);
}

}  // namespace systole
