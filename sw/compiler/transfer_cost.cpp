#include "sw/compiler/transfer_cost.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "sc_models/spec/core_timing.h"

namespace systole {
namespace {

/// DRAM opens rows no faster than it could move this share of each.
constexpr uint64_t kPageShare = 8;
/// A tail's strips read and write in turn, so a row of which they take only a part is opened again
/// for the rest, at this share of that.
constexpr uint64_t kPassedShare = 32;
/// A bank takes as long to change rows as its channel takes to move this share of one.
constexpr double kRowCycleShare = 0.75;

/// Of `ways` that take `turn_bytes` each in turn, the share that runs at this pitch keep to.
double share_in_use(uint64_t ways, uint64_t turn_bytes, uint64_t run_bytes, uint64_t pitch_bytes) {
  if (pitch_bytes % turn_bytes != 0) return 1;
  const uint64_t spacing = std::gcd(pitch_bytes / turn_bytes, ways);
  return real(std::min(ceil_div(run_bytes, turn_bytes), spacing)) / real(spacing);
}

/// The share of the memory's bandwidth that is left where runs keep to a few channels or banks.
double share_of_bandwidth(const Capabilities& device, uint64_t run_bytes, uint64_t pitch_bytes) {
  const uint64_t page = device.memory_page_bytes;
  if (page == 0 || device.memory_interleave_bytes == 0) return 1;
  const uint64_t channels = device.memory_channels;
  const double banks_a_channel =
      real(device.memory_banks) *
      share_in_use(channels * device.memory_banks, page, run_bytes, pitch_bytes);
  const double row_bytes = real(std::min(run_bytes, page));
  const double bank_share =
      std::max(row_bytes, real(page / kPageShare)) / (row_bytes + kRowCycleShare * real(page));
  return std::min(share_in_use(channels, device.memory_interleave_bytes, run_bytes, pitch_bytes),
                  banks_a_channel * bank_share);
}

}  // namespace

bool is_pointwise(const ConvShape& conv) {
  const auto along = [](const ConvAxis& axis) {
    return axis.filter == 1 && axis.stride == 1 && axis.pad_before + axis.pad_after == 0;
  };
  return along(conv.height) && along(conv.width);
}

TransferCost::Transfer TransferCost::runs(const RowsInMemory& rows) const {
  const auto [count, run_bytes, pitch_bytes, begin_beats] = rows;
  const uint64_t line = device_.memory_line_bytes;
  const bool aligned = pitch_bytes % line == 0 && (run_bytes % line == 0 || line % run_bytes == 0);
  const uint64_t in_lines = aligned ? round_up(run_bytes, line) : run_bytes + line - 1;
  const uint64_t in_pages = std::min(pitch_bytes, device_.memory_page_bytes) / kPageShare;
  uint64_t moved = std::min(std::max(in_lines, in_pages), pitch_bytes);
  if (operation_.tail && pitch_bytes < device_.memory_page_bytes)
    moved += (pitch_bytes - moved) / kPassedShare;
  const double bandwidth = real(device_.memory_bytes_per_megacycle) / 1e6 *
                           share_of_bandwidth(device_, run_bytes, pitch_bytes) / busy_cores_;
  double width = real(device_.dma_bytes_per_cycle);
  if (device_.shared_bytes_per_cycle != 0) {
    width = std::min(width, real(device_.shared_bytes_per_cycle) / busy_cores_);
  }
  return {count * real(run_bytes) / width, bandwidth > 0 ? count * real(moved) / bandwidth : 0};
}

RowsInMemory TransferCost::rows_of(const MatrixOperand& matrix, uint64_t rows, uint64_t cols,
                                   DType dtype) const {
  if (matrix.transposed) std::swap(rows, cols);
  if (matrix.has_adjoining_groups(cols)) {
    const uint64_t all_cols = block_.groups * cols;
    return {real(rows), row_bytes(dtype, all_cols), row_bytes(dtype, matrix.pitch(all_cols))};
  }
  // The groups take turns row by row, unless the block is transposed.
  const bool take_turns = block_.groups > 1 && !matrix.transposed;
  const uint64_t pitch =
      take_turns ? std::max(matrix.groups.back().stride, cols) : matrix.pitch(cols);
  return {real(block_.groups * rows), row_bytes(dtype, cols), row_bytes(dtype, pitch)};
}

TransferCost::Transfer TransferCost::moved(const RowsInMemory& rows, const Place& place) const {
  return place.on_chip ? Transfer() : runs(rows).at(place);
}

TransferCost::Transfer TransferCost::loaded(const MatrixOperand& matrix, uint64_t rows,
                                            uint64_t cols, DType dtype) const {
  RowsInMemory runs = rows_of(matrix, rows, cols, dtype);
  runs.begin_beats = matrix.place.on_chip;
  const double steps = matrix.transposed
                           ? std::max(cycles_row_by_row(device_, runs),
                                      turning_cycles(device_, block_.groups * cols, rows))
                           : copying_cycles(device_, runs);
  return moved(runs, matrix.place).held_for(steps + (matrix.place.on_chip ? kOnChipGapCycles : 0));
}

TransferCost::Transfer TransferCost::loaded_b() const {
  const MatrixOperand& b = operation_.b;
  const DType dtype = operation_.b_dtype();
  const uint64_t rows = operation_.b_rows(block_.k);
  const Transfer plain = loaded(b, rows, block_.n, dtype);
  const bool has_scales = operation_.side(op::Side::group_scales) != nullptr;
  if (!operation_.narrow_b && !has_scales) return plain;

  RowsInMemory runs = rows_of(b, rows, block_.n, dtype);
  if (!has_scales && runs.bytes == runs.pitch_bytes)
    runs = {1, static_cast<uint64_t>(runs.count) * runs.bytes, 0};
  const double steps = b.transposed ? turning_cycles(device_, block_.groups * block_.n, rows)
                                    : converting_cycles(device_, runs, dtype);
  const double reads = operation_.side(op::Side::group_zeros) != nullptr ? 2 : 1;
  return plain.held_for(steps * reads + kConvertingGapCycles);
}

TransferCost::Transfer TransferCost::stored(const MatrixOperand& matrix, DType dtype) const {
  const RowsInMemory rows = rows_of(matrix, block_.m, block_.n, dtype);
  const bool has_row_scales = operation_.side(op::Side::row_scales) != nullptr;
  const bool keeps_rows =
      operation_.bias || has_row_scales || operation_.side(op::Side::col_scales) != nullptr;
  RowsInMemory runs = rows;
  if (rows.bytes == rows.pitch_bytes) {
    const uint64_t joined =
        keeps_rows ? rows_stored_as_one(operation_) : static_cast<uint64_t>(rows.count);
    runs = {rows.count / real(joined), rows.bytes * joined, keeps_rows ? rows.bytes * joined : 0};
  }
  return moved(rows, matrix.place)
      .held_for(converting_cycles(device_, runs, dtype) + (has_row_scales ? rows.count : 0));
}

TransferCost::Transfer TransferCost::gathered(const Place& place, uint64_t pitch) const {
  const auto& conv = std::get<ConvShape>(operation_.shape);
  const DType dtype = operation_.dtype;
  const uint64_t cols = block_.groups * block_.k;
  const uint64_t channels = block_.groups * (conv.channels / conv.groups);
  const uint64_t joined_taps =
      channels == pitch && conv.width.dilation == 1 ? conv.width.filter : 1;
  const uint64_t run = std::min(cols, joined_taps * channels);
  const RowsInMemory taps{real(block_.m) * real(cols) / real(run), row_bytes(dtype, run),
                          row_bytes(dtype, pitch), place.on_chip};
  const double gap = place.on_chip ? kOnChipGapCycles : 0;
  // The address generator sets up while what it gave before is landing.
  const double steps = is_pointwise(conv) ? copying_cycles(device_, taps) + gap
                                          : std::max(cycles_row_by_row(device_, taps) + gap,
                                                     taps.count + walk_setup_cycles(Gather()));
  // Only the runs of a filter with one tap can follow each other within a line.
  const uint64_t apart =
      conv.height.filter * conv.width.filter == 1 ? 0 : device_.memory_line_bytes;
  return moved({taps.count, taps.bytes, taps.pitch_bytes * joined_taps + apart}, place)
      .held_for(steps);
}

}  // namespace systole
