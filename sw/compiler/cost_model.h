#pragma once

#include "sc_models/spec/capabilities.h"
#include "sw/compiler/dma_cost.h"
#include "sw/compiler/engine_cost.h"
#include "sw/compiler/plan.h"

namespace systole {

/// Space that is left over deepens the prefetch, up to this many slots.
inline constexpr uint64_t kDeepestPrefetch = 4;

/// What a plan is expected to take of one core, in cycles. It only ranks plans: no result comes
/// from it.
struct Estimate {
  double cycles = 0;
  double compute_cycles = 0;
  double transfer_cycles = 0;  ///< To and from the memory.
  double tail_cycles = 0;      ///< At its end, when it has no more to load.
  double cost = 0;             ///< `cycles`, and a little for traffic and commands.
  double vector_cycles = 0;    ///< Of a product's tail.
  double step_cycles = 0;  ///< Of a product's DMAs, both together.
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

 private:
  /// Cycles for which a transfer holds a core's bus, and its share of the memory.
  struct Transfer {
    double bus = 0;
    double memory = 0;
    double on_chip = 0;  ///< The part of `bus` that is no traffic outside the core.

    double cycles() const { return bus > memory ? bus : memory; }
    /// Behind an L2 the two are different traffic, and both count.
    double traffic(bool has_l2) const {
      return has_l2 ? bus - on_chip + memory : std::max(bus - on_chip, memory);
    }
    /// Stripes spare the memory.
    Transfer at(const Place& place) const {
      return {bus, place.is_in_srams() ? 0 : memory, on_chip};
    }
    /// Where its steps take the DMA so long.
    Transfer held_for(double steps) const {
      const double more = std::max(steps - bus, 0.0);
      return {bus + more, memory, on_chip + more};
    }
    Transfer operator+(const Transfer& other) const {
      return {bus + other.bus, memory + other.memory, on_chip + other.on_chip};
    }
    Transfer operator*(double times) const {
      return {bus * times, memory * times, on_chip * times};
    }
  };

  void add_tail(const Tail& tail, double sums_share);
  Transfer runs(const RowsInMemory& rows) const;
  /// `rows` × `cols` of each of the block's groups.
  RowsInMemory rows_of(const MatrixOperand& matrix, uint64_t rows, uint64_t cols, DType dtype) const;
  /// Its bytes alone, wherever they lie.
  Transfer moved(const RowsInMemory& rows, const Place& place) const;
  Transfer loaded(const MatrixOperand& matrix, uint64_t rows, uint64_t cols, DType dtype) const;
  Transfer loaded_b() const;
  Transfer stored(const MatrixOperand& matrix, DType dtype) const;
  /// From images of `pitch` elements a pixel.
  Transfer gathered(const Place& place, uint64_t pitch) const;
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
  double busy_cores_;      ///< In a wave, on average.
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
