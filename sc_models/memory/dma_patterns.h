#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "sc_models/spec/descriptors.h"

// The DMA's address generators: how a command's block is cut into bursts, and where in memory the
// bytes of each burst lie.
namespace systole {

/// A rectangle of a block. A burst's buffer holds one, dense and row-major, a byte or more an
/// element.
struct Piece {
  uint32_t row = 0;
  uint32_t col = 0;
  uint32_t rows = 0;
  uint32_t cols = 0;
};

/// Hands out the pieces of a block, left to right and then down.
class Cutter {
 public:
  Cutter(const Load& load, uint32_t burst_bytes);
  Cutter(const Gather& gather, uint32_t burst_bytes);
  Cutter(const Store& store, uint32_t burst_bytes);

  bool done() const { return row_ >= rows_; }
  Piece next();

 private:
  Cutter(uint32_t rows, uint32_t cols, uint32_t widest, uint32_t burst_elements);

  uint32_t rows_, cols_;
  uint32_t piece_cols_, piece_rows_;
  uint32_t row_ = 0, col_ = 0;
};

/// Elements that follow each other both in memory and in a burst's buffer.
struct ElementRun {
  uint64_t address;  ///< Of the row or pixel that they are in.
  uint64_t first;    ///< Their place in it.
  uint32_t at;       ///< Their place in the buffer.
  uint32_t count;
};

/// For a look-up, the row of its table that each index of a piece stands for.
using TableRows = std::span<const uint32_t>;

/// Appends the piece's runs. What they leave out of the buffer is padding.
void add_runs(const Load& load, const Piece& piece, TableRows table, std::vector<ElementRun>& runs);
void add_runs(const Gather& gather, const Piece& piece, TableRows table,
              std::vector<ElementRun>& runs);
void add_runs(const Store& store, const Piece& piece, TableRows table,
              std::vector<ElementRun>& runs);

}  // namespace systole
