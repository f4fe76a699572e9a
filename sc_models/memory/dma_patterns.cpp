#include "sc_models/memory/dma_patterns.h"

#include <algorithm>
#include <limits>

#include "sc_models/spec/core_timing.h"

namespace systole {
namespace {

/// Makes the block one row if its rows end on a byte and adjoin.
template <typename Block>
Block with_rows_joined(Block block, uint32_t element_bits) {
  const RowPattern& pattern = block.pattern;
  const bool has_pattern =
      pattern.first_row != 0 || pattern.counts != RowPattern().counts || pattern.looks_up();
  const uint64_t row_bits = uint64_t{block.cols} * element_bits;
  const uint64_t elements = uint64_t{block.rows} * block.cols;
  if (has_pattern || row_bits % 8 != 0 || row_bits / 8 != block.pitch_bytes ||
      elements > std::numeric_limits<uint32_t>::max()) {
    return block;
  }
  block.rows = 1;
  block.cols = static_cast<uint32_t>(elements);
  return block;
}

/// A piece of a LOAD or STORE. Rows are evenly spaced until their lowest digit carries.
void add_rows(const auto& transfer, uint64_t first_col, const Piece& piece, TableRows table,
              Runs& runs) {
  const RowPattern& pattern = transfer.pattern;
  size_t level = 0;
  while (level < RowPattern::kLevels && pattern.counts[level] == 0) ++level;
  const bool has_levels = level < RowPattern::kLevels;
  const uint64_t pitch_bytes = has_levels ? pattern.pitches_bytes[level] : transfer.pitch_bytes;
  const uint64_t first_row = uint64_t{pattern.first_row} + piece.row;
  const uint64_t first_index = table.empty() ? 0 : pattern.digits_of(first_row).rest;

  for (uint32_t i = 0; i < piece.rows;) {
    const auto [offset_bytes, rest] = pattern.digits_of(first_row + i);
    const uint64_t steps = table.empty() ? rest : table[rest - first_index];
    uint64_t address = transfer.address + offset_bytes + steps * transfer.pitch_bytes;
    uint64_t evenly_spaced = table.empty() ? piece.rows : 1;
    if (has_levels) evenly_spaced = pattern.counts[level] - (first_row + i) % pattern.counts[level];
    for (const uint64_t end = std::min<uint64_t>(i + evenly_spaced, piece.rows); i < end; ++i) {
      runs.present.emplace_back() = {address, first_col + piece.col, i * piece.cols, piece.cols};
      address += pitch_bytes;
    }
  }
}

/// The input pixel that a tap reads. Padding before the image wraps to far beyond its end.
uint64_t tapped(const WindowAxis& axis, uint64_t output, uint64_t tap) {
  return output * axis.stride + tap * axis.dilation - axis.pad;
}

/// Whether the elements of one tap end in memory where those of the next along x begin.
bool taps_adjoin(const Gather& gather) {
  return gather.width.dilation == 1 && gather.element_bits % 8 == 0 &&
         uint64_t{gather.channels} * (gather.element_bits / 8) == gather.pixel_bytes;
}

/// Of an output pixel in its image, or of a tap in its filter.
struct Position {
  uint64_t x, y;

  /// No further than to the start of the next row.
  void advance(uint64_t steps, uint64_t width) {
    x += steps;
    if (x < width) return;
    x = 0;
    ++y;
  }
};

}  // namespace

Load as_walked(const Load& load) {
  const bool keeps_rows = load.first_col != 0 || load.transpose || load.groups.rows != 0;
  return keeps_rows ? load : with_rows_joined(load, load.element_bits);
}

Store as_walked(const Store& store) { return store.raw ? with_rows_joined(store, 8) : store; }

Cutter::Cutter(uint32_t rows, uint32_t cols, uint32_t burst_elements)
    : rows_(rows),
      cols_(cols),
      piece_cols_(std::min(cols, burst_elements)),
      piece_rows_(burst_elements / piece_cols_) {}

Cutter::Cutter(const Load& load, uint32_t burst_bytes)
    : Cutter(load.rows, load.cols,
             8 * (load.transpose ? burst_bytes / kTurnRows : burst_bytes) / load.element_bits) {
  if (load.transpose) piece_rows_ = kTurnRows;
}

Cutter::Cutter(const Gather& gather, uint32_t burst_bytes)
    : Cutter(gather.rows, gather.cols, 8 * burst_bytes / gather.element_bits) {}

Cutter::Cutter(const Store& store, uint32_t burst_bytes)
    : Cutter(store.rows, store.cols, 8 * burst_bytes / store.element_bits()) {}

Piece Cutter::next() {
  const Piece piece{row_, col_, std::min(piece_rows_, rows_ - row_),
                    std::min(piece_cols_, cols_ - col_)};
  col_ += piece.cols;
  if (col_ == cols_) {
    col_ = 0;
    row_ += piece.rows;
  }
  return piece;
}

void add_runs(const Load& load, const Piece& piece, TableRows table, Runs& runs) {
  add_rows(load, load.first_col, piece, table, runs);
}

void add_runs(const Store& store, const Piece& piece, TableRows table, Runs& runs) {
  add_rows(store, 0, piece, table, runs);
}

void add_runs(const Gather& gather, const Piece& piece, TableRows /*table*/, Runs& runs) {
  const WindowAxis& height = gather.height;
  const WindowAxis& width = gather.width;
  const uint64_t first_col = uint64_t{gather.first_col} + piece.col;
  const uint64_t first_tap = first_col / gather.channels;
  const Position start{first_tap % width.filter, first_tap / width.filter};
  const uint64_t first_channel = first_col % gather.channels;
  const bool joins_taps = taps_adjoin(gather);

  const uint64_t pixel = uint64_t{gather.first_row} + piece.row;
  Position out{pixel % width.output, pixel / width.output % height.output};
  uint64_t image = pixel / width.output / height.output;
  for (uint32_t i = 0; i < piece.rows; ++i) {
    Position tap = start;
    uint64_t channel = first_channel;
    for (uint32_t col = 0; col < piece.cols; channel = 0) {
      const uint64_t y = tapped(height, out.y, tap.y);
      const uint64_t x = tapped(width, out.x, tap.x);
      const bool is_inside = y < height.input && x < width.input;
      const uint64_t taps =
          is_inside && joins_taps ? std::min(width.filter - tap.x, width.input - x) : 1;
      const auto elements = static_cast<uint32_t>(
          std::min<uint64_t>(taps * gather.channels - channel, piece.cols - col));
      if (is_inside) {
        const uint64_t source = (image * height.input + y) * width.input + x - gather.first_pixel;
        runs.present.emplace_back() = {gather.address + source * gather.pixel_bytes,
                                       gather.first_channel + channel, i * piece.cols + col,
                                       elements};
      } else {
        runs.padding.push_back(elements);
      }
      col += elements;
      tap.advance(taps, width.filter);
    }
    out.advance(1, width.output);
    if (out.y == height.output) {
      out.y = 0;
      ++image;
    }
  }
}

}  // namespace systole
