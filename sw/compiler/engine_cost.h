#pragma once

#include "sc_models/spec/capabilities.h"
#include "sw/compiler/plan.h"

namespace systole {

/// What the MATMULs of a plan are expected to take of the array or the MMA unit, in cycles.
class EngineCost {
 public:
  /// With a `group_run`, a block's groups take turns along a row of A, as a MATMUL's do.
  EngineCost(const Operation& operation, const Capabilities& device, const Plan& plan,
             uint64_t group_run = 0);

  /// That a typical block of sums adds to a steady stream of them, over all its slices of K.
  double block_cycles() const { return block_cycles_; }
  /// By which a MATMUL ends later than its share of that, from when its operands are there, and so
  /// holds its slots for longer.
  double latency_cycles() const { return latency_cycles_; }
  /// What float stages add to that.
  double stage_cycles() const { return stage_cycles_; }

 private:
  /// How many groups each tile is fed as.
  uint64_t fed_groups() const;
  double slice_cycles(uint64_t depth, bool preloads) const;
  double mma_cycles(uint64_t depth, bool preloads) const;
  double streamed_cycles(uint64_t depth, bool preloads) const;
  double array_cycles(uint64_t depth, bool preloads) const;
  /// From one tile's start to the next, if a slot is free.
  uint64_t tile_spacing(uint64_t beats, bool preloads) const;
  double overhang_cycles() const;

  const Operation& operation_;
  const Capabilities& device_;
  Dims whole_, block_, counts_, tile_;
  bool swap_;
  uint64_t cores_, tile_groups_, group_run_, fed_groups_, stages_;
  double tiles_;  ///< In a typical block.
  double block_cycles_, latency_cycles_, stage_cycles_;
};

}  // namespace systole
