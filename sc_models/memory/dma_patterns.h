#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "sc_models/spec/descriptors.h"

// The DMA's address generators: how a command's block is cut into pieces, and where in memory the
// bytes of each piece lie.
namespace systole {

/// A rectangle of a block. A buffer holds one, dense and row-major, a byte or more an
/// element.
struct Piece {
  uint32_t row = 0;
  uint32_t col = 0;
  uint32_t rows = 0;
  uint32_t cols = 0;
};

/// The same transfer, with a dense block as one long row.
Load as_walked(const Load& load);
Store as_walked(const Store& store);
inline Gather as_walked(const Gather& gather) { return gather; }

/// The output stage keeps the bias and the scales of one piece's columns. Whether it must read them
/// for this piece.
inline bool needs_column_sides(const Store& store, const Piece& piece) {
  return piece.row == 0 || piece.cols < store.cols;
}

/// Hands out the pieces of a block, left to right and then down.
class Cutter {
 public:
  Cutter(const Load& load, uint32_t burst_bytes);
  Cutter(const Gather& gather, uint32_t burst_bytes);
  Cutter(const Store& store, uint32_t burst_bytes);

  bool done() const { return row_ >= rows_; }
  Piece next();

 private:
  Cutter(uint32_t rows, uint32_t cols, uint32_t burst_elements);

  uint32_t rows_, cols_;
  uint32_t piece_cols_, piece_rows_;
  uint32_t row_ = 0, col_ = 0;
};

struct ByteRun {
  uint64_t address;
  uint32_t bytes;
};

/// Elements that follow each other both in memory and in a piece's buffer.
struct ElementRun {
  uint64_t address;  ///< Of the row or pixel that they are in.
  uint64_t first;    ///< Their place in it.
  uint32_t at;       ///< Their place in the buffer.
  uint32_t count;

  /// Those that it touches in memory.
  ByteRun bytes(uint32_t element_bits) const {
    const uint64_t first_byte = first * element_bits / 8;
    return {address + first_byte,
            static_cast<uint32_t>(row_bytes(element_bits, first + count) - first_byte)};
  }
};

/// The runs of a piece.
struct Runs {
  uint32_t element_bits = 8;  ///< In memory.
  bool begin_beats = false;   ///< Wherever they lie, as those of a load on the chip do.
  std::vector<ElementRun> present;
  std::vector<uint32_t> padding;  ///< The elements of each run that lies nowhere.

  void restart(uint32_t bits) {
    element_bits = bits;
    present.clear();
    padding.clear();
  }
};

/// For a look-up, the row of its table that each index of a piece stands for.
using TableRows = std::span<const uint32_t>;

/// Appends the piece's runs.
void add_runs(const Load& load, const Piece& piece, TableRows table, Runs& runs);
void add_runs(const Gather& gather, const Piece& piece, TableRows table, Runs& runs);
void add_runs(const Store& store, const Piece& piece, TableRows table, Runs& runs);

}  // namespace systole
