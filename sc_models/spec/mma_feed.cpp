#include "sc_models/spec/mma_feed.h"

#include <algorithm>
#include <bit>

#include "sc_models/base/arithmetic.h"
#include "sc_models/spec/core_timing.h"
#include "sc_models/spec/units.h"

namespace systole {
namespace {

/// A faster unit has more ports, so that no row takes longer than a quarter of a fragment.
constexpr uint64_t kMacsAPort = fragment::kCost / 4;
constexpr uint32_t kBandRows = fragment::kRows;
constexpr uint32_t kMostDepth = fragment::depth(DType::int4);

uint64_t fragments_in(uint64_t m, uint64_t n, bool swap) {
  return ceil_div(swap ? n : m, fragment::kRows) * ceil_div(swap ? m : n, fragment::kCols);
}

/// Adds up the `cost` of each part of `size`, which is cut into whole ones and a rest.
uint64_t sum_over_parts(uint64_t size, uint64_t whole, const auto& cost) {
  const uint64_t rest = size % whole;
  return (size >= whole ? size / whole * cost(whole) : 0) + (rest > 0 ? cost(rest) : 0);
}

}  // namespace

MmaFeed::MmaFeed(uint64_t macs_per_cycle)
    : row_macs_(static_cast<uint32_t>(std::min(macs_per_cycle, kMacsAPort))),
      ports_(static_cast<uint32_t>(macs_per_cycle / row_macs_)),
      panel_cols_(std::clamp(std::bit_floor(row_macs_) / 4, 16U, 64U)),
      fill_cycles_(ceil_div(rows_macs(kMostDepth), macs_per_cycle) + kReadCycles + kMmaFeedCycles),
      write_back_cycles_(ceil_div(rows_macs(kBandRows), macs_per_cycle) + kMmaGatherCycles +
                         kWriteCycles) {}

uint64_t MmaFeed::latency_cycles() const {
  return kMmaSetupCycles + fill_cycles_ + write_back_cycles_;
}

uint64_t MmaFeed::fragments(const Matmul& matmul) {
  return matmul.groups * fragments_in(matmul.m, matmul.n, matmul.swap);
}

/// Enough for any step, and found without a division.
uint32_t MmaFeed::turns(const Matmul& matmul) {
  if (!matmul.is_interleaved()) return 1;
  const uint32_t depth = fragment::depth(matmul.dtype, matmul.is_sparse);
  const uint32_t stride = std::bit_floor(std::min(matmul.group_run, depth));
  return static_cast<uint32_t>(ceil_div(std::min(matmul.k, depth), stride)) +
         (matmul.group_run % stride != 0 ? 1 : 0);
}

uint64_t MmaFeed::step_macs(const Matmul& matmul) const {
  const uint64_t further_turns = turns(matmul) - 1;
  const uint64_t b_macs = rows_macs(std::max(fragment::depth(matmul.dtype), kBandRows));
  const auto panel_macs = [&](uint64_t cols) {
    const auto band_macs = [&](uint64_t rows) {
      const uint64_t a_macs = rows_macs(rows);
      return further_turns * a_macs +
             std::max(a_macs, fragments_in(rows, cols, matmul.swap) * fragment::kCost);
    };
    return std::max(b_macs, sum_over_parts(matmul.m, kBandRows, band_macs));
  };
  return matmul.groups * sum_over_parts(matmul.n, panel_cols_, panel_macs);
}

/// The ports of one way work in step, and a way has at most four.
uint64_t MmaFeed::rows_macs(uint64_t rows) const {
  return round_up(rows, std::bit_floor(std::min(ports_, 4U))) * row_macs_;
}

}  // namespace systole
