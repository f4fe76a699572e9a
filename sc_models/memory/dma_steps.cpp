#include "sc_models/memory/dma_steps.h"

#include <algorithm>
#include <optional>

#include "sc_models/base/arithmetic.h"
#include "sc_models/spec/core_timing.h"

namespace systole {
namespace {

/// The columns that share a scale, if several do. Otherwise 0.
uint32_t group_cols_of(const Load& load) {
  return load.groups.rows != 0 && load.groups.cols > 1 ? load.groups.cols : 0;
}

/// The reads of local memory that a landing step needs, beside that of its beat.
uint64_t side_reads_of(const Load& load) {
  if (load.groups.rows == 0) return load.adds() ? 1 : 0;
  return load.groups.has_zeros ? 2 : 1;
}

PortWork landing_of(uint64_t steps, uint64_t reads_each) {
  return {steps * std::max<uint64_t>(reads_each, 1), steps * reads_each, steps};
}

/// What so many steps write of a piece, and read of sums, scales and zero points.
uint64_t local_bytes_of(const Load& load, const Piece& piece, uint64_t steps) {
  const uint64_t rows = load.transpose ? piece.cols : piece.rows;
  const uint64_t cols = load.transpose ? piece.rows : piece.cols;
  const uint64_t landed = matrix_bytes(rows, cols, load.local_element_bits());
  const GroupScales& groups = load.groups;
  if (groups.rows == 0) return load.adds() ? 2 * landed : landed;
  const auto bytes_read = [&](DType type) {
    return groups.cols > 1 ? steps * bytes_of(type) : rows * row_bytes(type, cols);
  };
  return landed + bytes_read(groups.dtype) + (groups.has_zeros ? bytes_read(load.widen_from) : 0);
}

/// A run as its beats see it.
ElementRun in_beats(const ElementRun& run, const Runs& runs) {
  if (!runs.begin_beats) return run;
  return {0, runs.element_bits < 8 ? run.first % 2 : 0, run.at, run.count};
}

/// Calls `visit(skipped, count)` for what each group has of `cols` columns from `first_col` on.
void for_each_group(uint32_t first_col, uint32_t cols, uint32_t group_cols, const auto& visit) {
  uint32_t rest_of_group = group_cols == 0 ? cols : group_cols - first_col % group_cols;
  for (uint32_t col = 0; col < cols; rest_of_group = group_cols) {
    const uint32_t count = std::min(rest_of_group, cols - col);
    visit(col, count);
    col += count;
  }
}

}  // namespace

StepCounter::StepCounter(const DmaWidths& widths)
    : beat_bytes_(widths.beat_bytes),
      page_bytes_(std::min(kAxiPageBytes, kAxiMostBeats * widths.beat_bytes)),
      lanes_(widths.lanes()),
      copy_bytes_(widths.copy_bytes()) {}

BusWork StepCounter::bus_work_of(const Runs& runs, bool on_chip) const {
  BusWork bus;
  for (const ElementRun& elements : runs.present) {
    const ByteRun run = in_beats(elements, runs).bytes(runs.element_bits);
    bus.beats += beats(run);
    bus.bursts += on_chip ? 1 : blocks(run, page_bytes_);
  }
  return bus;
}

uint64_t StepCounter::lane_steps(const ElementRun& run, uint32_t element_bits) const {
  const auto steps_for = [&](uint64_t elements) {
    return std::max<uint64_t>(lanes_.divide_up(elements), 1);
  };
  const ByteRun bytes = run.bytes(element_bits);
  const uint64_t all_beats = blocks(bytes, copy_bytes_);
  if (all_beats == 1) return steps_for(run.count);

  const Divisor bits(element_bits);
  const uint64_t skipped = run.first * element_bits % 8 == 0 ? 0 : 1;
  const auto ending_in = [&](uint64_t byte_count) { return bits.divide(8 * byte_count).quotient; };
  const uint64_t beat_bytes = copy_bytes_.value();
  const uint64_t head_bytes = beat_bytes - copy_bytes_.divide(bytes.address).remainder;
  const uint64_t whole_beats = all_beats - 2;
  const uint64_t in_head = ending_in(head_bytes) - skipped;
  const uint64_t before_tail = ending_in(head_bytes + whole_beats * beat_bytes) - skipped;
  // Where elements do not divide a beat, some beats end one more than the others.
  const uint64_t usual = ending_in(beat_bytes);
  const uint64_t fuller_beats = before_tail - in_head - usual * whole_beats;
  return steps_for(in_head) + (whole_beats - fuller_beats) * steps_for(usual) +
         fuller_beats * steps_for(usual + 1) + steps_for(run.count - before_tail);
}

uint64_t StepCounter::copying_steps(const Runs& runs, const BusWork& bus) const {
  if (copy_bytes_.value() == beat_bytes_.value()) return bus.beats;
  uint64_t steps = 0;
  for (const ElementRun& run : runs.present)
    steps += blocks(in_beats(run, runs).bytes(runs.element_bits), copy_bytes_);
  return steps;
}

uint64_t StepCounter::converting_steps(const Runs& runs, uint32_t first_col,
                                       uint32_t group_cols) const {
  const uint32_t bits = runs.element_bits;
  const auto steps_of = [&](const ElementRun& run) {
    uint64_t steps = 0;
    for_each_group(first_col, run.count, group_cols, [&](uint32_t skipped, uint32_t count) {
      const ElementRun part{run.address, run.first + skipped, 0, count};
      steps += lane_steps(part, bits);
      // A beat in which it only begins has had a step for the group before.
      const uint64_t offset = copy_bytes_.divide(part.bytes(bits).address).remainder;
      if (skipped > 0 && offset > 0 && offset + bits / 8 > copy_bytes_.value()) --steps;
    });
    return steps;
  };

  // The rows of a piece differ only in where they lie in their beats, and most often not in that.
  uint64_t steps = 0;
  uint64_t latest_steps = 0;
  std::optional<uint64_t> latest_offset;
  for (const ElementRun& row : runs.present) {
    const ElementRun run = in_beats(row, runs);
    const uint64_t offset = copy_bytes_.divide(run.address).remainder;
    if (offset != latest_offset) latest_steps = steps_of(run);
    latest_offset = offset;
    steps += latest_steps;
  }
  return steps;
}

uint64_t StepCounter::turning_steps(const Piece& piece, uint32_t group_cols) const {
  uint64_t steps = 0;
  for_each_group(piece.row, piece.rows, group_cols,
                 [&](uint32_t /*skipped*/, uint32_t count) { steps += lanes_.divide_up(count); });
  return steps;
}

PieceSteps StepCounter::of(const Load& load, const Piece& piece, const Runs& runs) const {
  PieceSteps steps{.bus = bus_work_of(runs, load.on_chip)};
  const uint64_t beat_reads = load.on_chip ? 1 : 0;
  if (load.landing == Landing::l2) {
    steps.moving.cycles = steps.bus.bursts;
    return steps;
  }
  if (load.transpose) {
    steps.filling.cycles = copying_steps(runs, steps.bus);
    steps.filling.reads = steps.filling.cycles * beat_reads;
    steps.moving =
        landing_of(piece.cols * turning_steps(piece, group_cols_of(load)), side_reads_of(load));
  } else if (load.widens() || load.adds()) {
    steps.moving = landing_of(converting_steps(runs, piece.col, group_cols_of(load)),
                              beat_reads + side_reads_of(load));
  } else {
    steps.moving = landing_of(copying_steps(runs, steps.bus), beat_reads);
  }
  steps.local_bytes = local_bytes_of(load, piece, steps.moving.writes);
  return steps;
}

PieceSteps StepCounter::of(const Gather& gather, const Piece& piece, const Runs& runs) const {
  PieceSteps steps{.bus = bus_work_of(runs, gather.on_chip)};
  steps.moving = landing_of(copying_steps(runs, steps.bus), gather.on_chip ? 1 : 0);
  for (const uint32_t elements : runs.padding) {
    const uint64_t cycles = padding_steps(elements, runs.element_bits);
    steps.moving.cycles += cycles;
    steps.moving.writes += cycles;
  }
  steps.local_bytes = matrix_bytes(piece.rows, piece.cols, gather.element_bits);
  return steps;
}

void StepCounter::take_reads(const Runs& runs, Cycle first_step_at, TakenCycles& port) const {
  auto padding = runs.padding.begin();
  uint32_t landed = 0;
  Cycle now = first_step_at;
  for (const ElementRun& run : runs.present) {
    for (; landed < run.at; landed += *padding++) now += padding_steps(*padding, runs.element_bits);
    const Cycle end = now + blocks(in_beats(run, runs).bytes(runs.element_bits), copy_bytes_);
    port.take(now, end);
    now = end;
    landed += run.count;
  }
}

PieceSteps StepCounter::of(const Store& store, const Piece& piece, const Runs& runs) const {
  const uint32_t bits = runs.element_bits;
  const uint64_t per_step =
      store.raw ? copy_bytes_.value()
                : std::clamp<uint64_t>(8 * beat_bytes_.value() / bits, 1, lanes_.value());
  const uint64_t per_row = ceil_div(piece.cols, per_step);
  const uint64_t before_last_step = (per_row - 1) * per_step;

  PieceSteps steps{.bus = bus_work_of(runs, store.on_chip)};
  PortWork& work = steps.moving;
  work.cycles = per_row * piece.rows;
  if (store.on_chip) {
    work.writes = work.cycles;
  } else {
    for (const ElementRun& run : runs.present) {
      const ElementRun last_step{run.address, run.first + before_last_step, 0,
                                 static_cast<uint32_t>(run.count - before_last_step)};
      if (beats(last_step.bytes(bits)) > 1) ++work.cycles;
    }
  }
  // No result is wider than a beat, but on the narrowest of buses.
  if (bits > 8 * beat_bytes_.value()) work.cycles = std::max(work.cycles, steps.bus.beats);

  const uint64_t row_scales = store.row_run != 0 ? piece.rows : 0;
  uint64_t column_sides = 0;
  if (needs_column_sides(store, piece))
    column_sides = (store.add_bias ? 1U : 0U) + (store.scale_cols ? 1U : 0U);
  const uint64_t side_reads = row_scales + column_sides * lanes_.divide_up(piece.cols);
  steps.local_bytes = matrix_bytes(piece.rows, piece.cols, store.local_element_bits()) +
                      (row_scales + column_sides * piece.cols) * kSumBytes;
  work.cycles += side_reads;
  work.reads = per_row * piece.rows + side_reads;
  return steps;
}

}  // namespace systole
