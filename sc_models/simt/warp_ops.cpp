#include "sc_models/simt/warp_ops.h"

#include <cstring>

namespace systole {
namespace {

using ptx::kCudaWarp;

/// Calls `visit(lanes, first_lane)` for each 32 lanes of which any take part.
void for_each_group(const Issue& issue, const auto& visit) {
  for (size_t first = 0; first < issue.warp.width && first < kMostLanes; first += kCudaWarp) {
    ptx::Lanes lanes = issue.lanes;
    lanes.mask = static_cast<uint32_t>(lanes.mask >> first);
    for (size_t i = 0; i < issue.instruction.result_count; ++i) lanes.results[i] += first;
    for (size_t i = 0; i < issue.instruction.source_count; ++i) lanes.sources[i] += first;
    if (lanes.mask != 0) visit(lanes, first);
  }
}

}  // namespace

void shuffle(const Issue& issue) {
  for_each_group(issue, [&](const ptx::Lanes& lanes, size_t) {
    std::array<uint64_t, kCudaWarp> values{};
    ptx::Lanes query = lanes;
    query.results[0] = values.data();
    issue.instruction.row->compute(query);
    ptx::for_each_lane(lanes.mask,
                       [&](size_t lane) { values[lane] = lanes.sources[0][values[lane]]; });
    ptx::for_each_lane(lanes.mask, [&](size_t lane) { lanes.results[0][lane] = values[lane]; });
  });
}

void collect(const Issue& issue) {
  for_each_group(issue,
                 [&](const ptx::Lanes& lanes, size_t) { issue.instruction.row->compute(lanes); });
}

void read_active_mask(const Issue& issue) {
  for_each_group(issue, [&](const ptx::Lanes& lanes, size_t) {
    ptx::for_each_lane(lanes.mask, [&](size_t lane) { lanes.results[0][lane] = lanes.mask; });
  });
}

Cycle multiply_fragments(const Issue& issue, MmaEngine& mma) {
  constexpr size_t kDepth = fragment::depth(DType::fp16);
  const DType dtype = issue.lanes.how.source == ptx::Type::bf16 ? DType::bf16 : DType::fp16;
  Cycle done_at = 0;
  for_each_group(issue, [&](const ptx::Lanes& lanes, size_t first) {
    if (const size_t absent = std::countr_one(lanes.mask); absent < kCudaWarp) {
      issue.fail(KernelFault::members, first + absent);
    }
    std::array<uint16_t, fragment::kRows * kDepth> a{};
    std::array<uint16_t, kDepth * fragment::kCols> b{};
    std::array<uint32_t, fragment::kRows * fragment::kCols> sums{};
    const auto sum_of = [&](size_t lane, size_t i) -> uint32_t& {
      return sums[(lane / 4 + i / 2 * 8) * fragment::kCols + lane % 4 * 2 + i % 2];
    };
    for (size_t lane = 0; lane < kCudaWarp; ++lane) {
      const size_t group = lane / 4;
      const size_t pair = lane % 4 * 2;
      for (size_t i = 0; i < 4; ++i) {
        std::memcpy(&a[(group + i % 2 * 8) * kDepth + pair + i / 2 * 8], &lanes.sources[i][lane],
                    4);
        b[(pair + i / 2 * 8 + i % 2) * fragment::kCols + group] =
            static_cast<uint16_t>(lanes.sources[4 + i / 2][lane] >> (i % 2 * 16));
        sum_of(lane, i) = static_cast<uint32_t>(lanes.sources[6 + i][lane]);
      }
    }
    done_at = mma.issue_fragment({dtype, fragment::kRows, fragment::kCols, kDepth, a.data(), kDepth,
                                  b.data(), fragment::kCols, sums.data(), fragment::kCols, true},
                                 issue.now);
    for (size_t lane = 0; lane < kCudaWarp; ++lane) {
      for (size_t i = 0; i < 4; ++i) lanes.results[i][lane] = sum_of(lane, i);
    }
  });
  return done_at;
}

}  // namespace systole
