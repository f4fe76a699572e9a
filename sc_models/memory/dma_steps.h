#pragma once

#include <cstdint>

#include "sc_models/base/divisor.h"
#include "sc_models/memory/bank_ports.h"
#include "sc_models/memory/dma_patterns.h"
#include "sc_models/spec/dma_widths.h"

namespace systole {

/// Cycles of work on a piece, and how many of them use each port of the banks.
struct PortWork {
  uint64_t cycles = 0;
  uint64_t reads = 0;
  uint64_t writes = 0;
};

/// What a piece is to the buses.
struct BusWork {
  uint64_t beats = 0;
  uint64_t bursts = 0;  ///< A run on the chip counts as one.
};

struct PieceSteps {
  BusWork bus;
  PortWork filling;  ///< Of the corner turn, for a transposed load.
  PortWork moving;   ///< A load's landing steps, or a store's steps.
  /// What they read and write of local memory, beside indices and any runs on the chip.
  uint64_t local_bytes = 0;
};

/// Counts the steps of docs/reference/core.md for a whole piece, in closed form from its runs.
class StepCounter {
 public:
  explicit StepCounter(const DmaWidths& widths);

  PieceSteps of(const Load& load, const Piece& piece, const Runs& runs) const;
  PieceSteps of(const Gather& gather, const Piece& piece, const Runs& runs) const;
  PieceSteps of(const Store& store, const Piece& piece, const Runs& runs) const;

  /// Gives `port` to the steps that copy runs on the chip, but not to those of padding between
  /// them.
  void take_reads(const Runs& runs, Cycle first_step_at, TakenCycles& port) const;

 private:
  static uint64_t blocks(const ByteRun& run, const Divisor& block_bytes) {
    return block_bytes.divide_up(block_bytes.divide(run.address).remainder + run.bytes);
  }

  uint64_t beats(const ByteRun& run) const { return blocks(run, beat_bytes_); }
  BusWork bus_work_of(const Runs& runs, bool on_chip) const;
  /// Of a run, where a step takes up to L of the elements that end in one beat.
  uint64_t lane_steps(const ElementRun& run, uint32_t element_bits) const;
  uint64_t copying_steps(const Runs& runs, const BusWork& bus) const;
  uint64_t padding_steps(uint32_t elements, uint32_t element_bits) const {
    return copy_bytes_.divide_up(row_bytes(element_bits, elements));
  }
  /// A step also ends with each group of `group_cols` columns, unless that is 0.
  uint64_t converting_steps(const Runs& runs, uint32_t first_col, uint32_t group_cols) const;
  /// For a column that leaves the corner turn.
  uint64_t turning_steps(const Piece& piece, uint32_t group_cols) const;

  Divisor beat_bytes_, page_bytes_, lanes_;
  Divisor copy_bytes_;  ///< A beat, or the parts in which it lands where the port is narrower.
};

}  // namespace systole
