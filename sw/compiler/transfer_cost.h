#pragma once

#include <algorithm>

#include "sw/compiler/dma_cost.h"
#include "sw/compiler/plan.h"

namespace systole {

/// Whether its GATHERs become LOADs.
bool is_pointwise(const ConvShape& conv);

/// What the operands of one block of a product are expected to take of the DMA and the memory.
class TransferCost {
 public:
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

  /// So many cores move blocks at once.
  TransferCost(const Operation& operation, const Capabilities& device, const Dims& block,
               double busy_cores)
      : operation_(operation), device_(device), block_(block), busy_cores_(busy_cores) {}

  /// The bytes alone, without the DMA's steps.
  Transfer runs(const RowsInMemory& rows) const;
  Transfer moved(const RowsInMemory& rows, const Place& place) const;

  /// `rows` × `cols` of each of the block's groups.
  Transfer loaded(const MatrixOperand& matrix, uint64_t rows, uint64_t cols, DType dtype) const;
  Transfer loaded_b() const;
  Transfer stored(const MatrixOperand& matrix, DType dtype) const;
  /// From images of `pitch` elements a pixel.
  Transfer gathered(const Place& place, uint64_t pitch) const;

 private:
  RowsInMemory rows_of(const MatrixOperand& matrix, uint64_t rows, uint64_t cols,
                       DType dtype) const;

  const Operation& operation_;
  const Capabilities& device_;
  Dims block_;
  double busy_cores_;
};

}  // namespace systole
