#include "sw/compiler/engine_cost.h"

#include <algorithm>
#include <numeric>

#include "sc_models/spec/core_timing.h"
#include "sc_models/spec/descriptors.h"
#include "sc_models/spec/float_stages.h"
#include "sc_models/spec/mma_feed.h"

namespace systole {
namespace {

/// From the array's last MAC until the sums are in the SRAM.
constexpr uint64_t kLeavingCycles = 2 + kWriteBackCycles;

uint64_t latency_of(Unit unit, const Capabilities& device, uint64_t tile_rows) {
  if (unit == Unit::mma)
    return kStartCycles + MmaFeed(device.mma_macs_per_cycle).latency_cycles() +
           device.mma_pipeline_cycles;
  return kStartCycles + kSetupCycles + tile_rows + kFeedCycles + device.array_rows +
         device.array_cols + kWriteBackCycles;
}

}  // namespace

EngineCost::EngineCost(const Operation& operation, const Capabilities& device, const Plan& plan,
                       uint64_t group_run)
    : operation_(operation),
      device_(device),
      whole_(dims_of(operation.shape)),
      block_(plan.block),
      counts_(count_blocks(whole_, block_)),
      tile_(tile_of(operation, device, plan.swap)),
      swap_(plan.swap),
      cores_(plan.order.cores),
      tile_groups_(plan.tile_groups),
      group_run_(group_run != 0 ? group_run : group_run_of(operation.shape)),
      fed_groups_(fed_groups()),
      stages_(operation.unit == Unit::array
                  ? stages_of(operation.dtype, static_cast<uint32_t>(device.array_float_stages))
                  : 1),
      latency_cycles_(real(latency_of(operation.unit, device, std::min(tile_.m, block_.m)))) {
  // One core gains by the smaller blocks at the edges; several wait for the one that has none.
  const auto tiles_along = [&](uint64_t Dims::*dimension, uint64_t tile) {
    const uint64_t size = block_.*dimension;
    if (cores_ > 1) return real(ceil_div(size, tile));
    const uint64_t all =
        whole_.*dimension / size * ceil_div(size, tile) + ceil_div(whole_.*dimension % size, tile);
    return real(all) / real(counts_.*dimension);
  };
  tiles_ = tiles_along(&Dims::groups, tile_groups_) * tiles_along(&Dims::m, tile_.m) *
           tiles_along(&Dims::n, tile_.n);
  block_cycles_ = real(counts_.k - 1) * slice_cycles(block_.k, true) +
                  slice_cycles(whole_.k - (counts_.k - 1) * block_.k, operation.c.has_value());
  stage_cycles_ = overhang_cycles();
}

uint64_t EngineCost::fed_groups() const {
  if (group_run_ == whole_.k || block_.groups <= tile_groups_) return tile_groups_;
  return std::max(tile_groups_, std::min(ceil_div(device_.array_rows, group_run_), block_.m));
}

double EngineCost::slice_cycles(uint64_t depth, bool preloads) const {
  if (operation_.unit == Unit::mma) return mma_cycles(depth, preloads);
  return is_streamed(operation_, device_) ? streamed_cycles(depth, preloads)
                                          : array_cycles(depth, preloads);
}

double EngineCost::mma_cycles(uint64_t depth, bool preloads) const {
  const auto field = [](uint64_t size) { return static_cast<uint32_t>(size); };
  const Matmul matmul{.m = field(block_.m),
                      .n = field(block_.n),
                      .k = field(depth),
                      .groups = field(block_.groups),
                      .group_run = field(std::min(group_run_, depth)),
                      .dtype = operation_.dtype,
                      .swap = swap_,
                      .is_sparse = operation_.is_sparse()};
  const double fragment_macs = real(MmaFeed(device_.mma_macs_per_cycle).step_macs(matmul)) /
                               real(MmaFeed::fragments(matmul));
  const double step = tiles_ * fragment_macs / real(device_.mma_macs_per_cycle);
  const double cycles =
      real(ceil_div(depth, tile_.k)) * std::max(step, real(device_.mma_pipeline_cycles));
  if (device_.engine_bytes_per_cycle == 0) return cycles;
  const PerTensor bytes = block_bytes(operation_, {block_.groups, block_.m, block_.n, depth});
  return std::max(cycles, real(bytes.a + bytes.b + bytes.sums * (preloads ? 2 : 1)) /
                              real(device_.engine_bytes_per_cycle));
}

/// Here `tiles_` counts one beat of each tile.
double EngineCost::streamed_cycles(uint64_t depth, bool preloads) const {
  const double rows = real(device_.array_rows);
  const double cols = real(device_.array_cols);
  const double column_cycles = rows * real(stages_);
  const bool overlaps = device_.array_overlap != 0;
  const auto tile_cycles = [&](uint64_t streamed_values) {
    const double beats = real(streamed_values);
    double feed = overlaps ? std::max(rows, beats) : rows + beats;
    if (device_.engine_bytes_per_cycle != 0) {
      const double sum_bytes = cols * beats * kSumBytes * (preloads || depth > tile_.k ? 2 : 1);
      feed = std::max(feed, (rows * (cols + beats) * bytes_of(operation_.dtype) + sum_bytes) /
                                real(device_.engine_bytes_per_cycle));
    }
    return overlaps ? feed : feed + column_cycles + cols - 2;
  };
  // Several cores wait for a whole block; one gains by the short one at the edge.
  const auto streamed = streamed_dimension(device_, swap_);
  const uint64_t full = block_.*streamed;
  const uint64_t others = counts_.*streamed - 1;
  const uint64_t last = cores_ > 1 ? full : whole_.*streamed - others * full;
  const double steps = real(ceil_div(depth, tile_.k));
  const double cycles = tiles_ * steps * (real(others) * tile_cycles(full) + tile_cycles(last)) /
                        real(others * full + last);
  // Through several stages, sums may take longer to come back than the tiles across take.
  const bool awaits_sums = stages_ > 1 && whole_.k > tile_.k;
  return awaits_sums ? std::max(cycles, steps * (column_cycles + kLeavingCycles)) : cycles;
}

uint64_t EngineCost::tile_spacing(uint64_t beats, bool preloads) const {
  if (device_.engine_bytes_per_cycle == 0) return device_.array_rows;
  const uint64_t m = std::min(tile_.m, block_.m);
  const uint64_t n = std::min(tile_.n, block_.n);
  const uint64_t bytes = beats * (m + n) * bytes_of(operation_.dtype) +
                         m * n * tile_groups_ * kSumBytes * (preloads ? 2 : 1);
  const uint64_t port_cycles = ceil_div(bytes, device_.engine_bytes_per_cycle);
  return port_cycles > std::max(beats, device_.array_rows) ? port_cycles : device_.array_rows;
}

double EngineCost::array_cycles(uint64_t depth, bool preloads) const {
  const uint64_t beats = depth * fed_groups_;
  const uint64_t spacing = tile_spacing(beats, preloads);
  const uint64_t in_flight = stages_ * beats + device_.array_rows + device_.array_cols - 2;
  double tile_cycles = real(std::max(beats, spacing));
  if (device_.array_overlap == 0) {  // A wave is the tiles that begin before its first has ended.
    const uint64_t joining = std::min(stages_ - 1, stages_ * (beats - 1) / spacing);
    const double pause = tile_cycles - real(std::max(beats, device_.array_rows));
    tile_cycles = (pause + real(joining * spacing + in_flight)) / real(joining + 1);
  } else if (const uint64_t common = std::gcd(spacing, stages_); common * (beats - 1) >= spacing) {
    // At this spacing tiles come round to a slot that is still taken, and skip a cycle.
    tile_cycles = std::max(tile_cycles, real(spacing) + real(common) / real(stages_));
  }
  // Each tile waits for its own sums of the slice before, however few the others are.
  const double write_back = counts_.k > 1 ? real(in_flight + kLeavingCycles + kPreloadCycles) : 0;
  return std::max(tiles_ * tile_cycles, write_back);
}

/// A tile stays open for S times its share of the array's time. Tiles begin S in a bunch, so a
/// MATMUL of whole bunches loses only their stagger; any other shares a bunch with its neighbour.
double EngineCost::overhang_cycles() const {
  if (stages_ == 1) return 0;
  if (is_streamed(operation_, device_)) return real((stages_ - 1) * device_.array_rows);
  const uint64_t beats = block_.k * fed_groups_;
  const uint64_t tiles = ceil_div(block_.groups, tile_groups_) * ceil_div(block_.m, tile_.m) *
                         ceil_div(block_.n, tile_.n);
  const uint64_t spacing = tile_spacing(beats, counts_.k > 1);
  const uint64_t overhang =
      std::min((stages_ - 1) * beats,
               (stages_ - std::gcd(tiles, stages_)) * beats + (stages_ - 1) * spacing);
  // A slice that waits for its sums has paid for some of that.
  const double waits =
      array_cycles(block_.k, counts_.k > 1) - tiles_ * real(std::max(beats, spacing));
  return std::max(real(overhang) - (counts_.k > 1 ? waits : 0), 0.0);
}

}  // namespace systole
