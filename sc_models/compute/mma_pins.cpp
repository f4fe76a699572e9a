#include "sc_models/compute/mma_pins.h"

#include <fmt/core.h>

#include <bit>
#include <numeric>
#include <string>

#include "sc_models/base/error.h"

namespace systole {
namespace {

/// What is in the way and how to get round it; empty if nothing is.
std::string obstacle_to(const MmaArithmetic& profile, const Arithmetic& arithmetic) {
  const std::string_view name = info(arithmetic.dtype).name;
  const auto datapath = mma_datapath(profile, arithmetic.dtype, arithmetic.sum_dtype());
  if (!datapath || arithmetic.dtype == DType::fp32)
    return fmt::format("no {}; choose another type", name);
  if (arithmetic.is_sparse) return "no 2:4 sparsity; leave out --sparse";
  const uint32_t depth = fragment::depth(arithmetic.dtype);
  if (depth % datapath->block_length == 0) return "";
  return fmt::format("no blocks of {} in {}; set mma.block_length to a power of two up to {}",
                     datapath->block_length, name, depth);
}

}  // namespace

MmaShape mma_shape(uint32_t macs_per_cycle) {
  constexpr uint32_t kLaneMacs = fragment::depth(DType::fp16);
  const uint32_t way_macs = std::gcd(macs_per_cycle, fragment::kCost);
  if (way_macs < kLaneMacs || macs_per_cycle / way_macs > MmaShape::kMostWays) {
    throw InputError(
        fmt::format("the MMA unit's RTL and clocked model have no rate of {}; set "
                    "mma.macs_per_cycle to a power "
                    "of two from {} to {}, or up to {} times one, or run at the tile fidelity",
                    macs_per_cycle, kLaneMacs, fragment::kCost, MmaShape::kMostWays));
  }
  // The squarer a way is, the more lanes share each operand.
  const uint32_t lanes = way_macs / kLaneMacs;
  const uint32_t cols = 1U << std::countr_zero(lanes) / 2;
  return {lanes / cols, cols, macs_per_cycle / way_macs};
}

bool lanes_can_do(const MmaArithmetic& profile, const Arithmetic& arithmetic) {
  return obstacle_to(profile, arithmetic).empty();
}

void require_lanes_for(const MmaArithmetic& profile, const Arithmetic& arithmetic) {
  const std::string obstacle = obstacle_to(profile, arithmetic);
  if (obstacle.empty()) return;
  throw InputError(fmt::format(
      "the MMA unit's RTL and clocked model have {}, or run at the tile fidelity", obstacle));
}

}  // namespace systole
