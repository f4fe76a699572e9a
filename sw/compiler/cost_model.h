#pragma once

#include "sc_models/spec/capabilities.h"
#include "sw/compiler/engine_cost.h"
#include "sw/compiler/plan.h"
#include "sw/compiler/transfer_cost.h"

namespace systole {

/// Space that is left over deepens the prefetch, up to this many slots.
inline constexpr uint64_t kDeepestPrefetch = 4;

/// What a plan is expected to take of one core, in cycles. It only ranks plans: no result comes
/// from it.
struct Estimate {
  double cycles = 0;
  double compute_cycles = 0;
  double transfer_cycles = 0;   ///< To and from the memory.
  double tail_cycles = 0;       ///< At its end, when it has no more to load.
  double cost = 0;              ///< `cycles`, and a little for traffic and commands.
  double vector_cycles = 0;     ///< Of a product's tail.
  double step_cycles = 0;       ///< Of a product's DMAs, both together.
  bool starves_stores = false;  ///< Loads keep a port of the banks from them.
};

/// Estimates the plans that share a block size, its place on the array and a number of cores.
class CostModel {
 public:
  CostModel(const Operation& operation, const Capabilities& device, const Plan& plan);

  /// From now on, windows are gathered from a copy of so many rows of the images.
  void copy_images(uint64_t rows);

  Estimate estimate(const BlockOrder& order, const PerTensor& slots) const;
  /// Whether float stages or a busy port hold its slots for so long that more than two may pay.
  bool values_deep_prefetch() const;
  /// No order and no slots cost less.
  double least_cost() const;
  /// Of one block.
  const PerTensor& bytes() const { return bytes_; }

 private:
  using Transfer = TransferCost::Transfer;

  Transfer of_mean_block(const Transfer& whole_a) const;
  void add_tail(const Tail& tail, double sums_share);
  void count_checks(bool gathers_on_chip);
  double end_cycles(double memory_excess, double block_load_cycles) const;
  double uneven_waves_cycles(const Transfer& all) const;
  double lone_core_penalty(const Transfer& transfers, double cycles) const;
  double command_cost() const;
  double port_cycles(const Transfer& loads, double load_slots) const;
  double memory_cycles(const Transfer& loads) const;
  double block_cycles(const Transfer& slice_loads, double load_slots, double sum_slots) const;

  const Operation& operation_;
  const Capabilities& device_;
  Dims whole_, block_, counts_;
  uint64_t cores_;
  EngineCost engine_;
  PerTensor bytes_;
  double waves_;
  double busy_cores_;  ///< In a wave, on average.
  TransferCost transfers_;
  double compute_cycles_;  ///< Of a typical block; so are the figures below.
  double vector_cycles_ = 0;
  double check_cycles_ = 0;  ///< Of the command processor.
  double read_once_cycles_;  ///< Of the bus, for both operands whole.
  double a_share_;           ///< Of a whole block.
  Transfer a_, b_, c_, d_, descriptors_;
  Transfer image_;  ///< The rows that a block adds to the copy.
  Transfer first_image_;
  bool keeps_images_ = false;
  bool shares_a_port_;  ///< Of the banks: stores wait for the steps of loads.
};

}  // namespace systole
