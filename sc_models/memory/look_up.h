#pragma once

#include <cstdint>
#include <vector>

#include "sc_models/memory/dma_patterns.h"
#include "sc_models/memory/sram_port.h"

namespace systole {

/// Finds the rows of a DMA's look-ups: those that the indices name, and the stand-ins on which the
/// transfer is timed. Stand-ins follow one order, which jumps about the table and comes to each row
/// once in a round. What it returns lasts until the next call.
class LookUp {
 public:
  /// Each core begins at its own share of the order, so that cores do not hit each other's rows.
  void restart(size_t core, size_t cores);
  /// Sets aside places in the order for a command's indices, if it has any, and returns the first.
  uint64_t reserve(const RowPattern& pattern, uint32_t rows);

  TableRows stand_ins(const RowPattern& pattern, const Piece& piece, uint64_t first_place);
  /// Empty if an index lies outside the table.
  TableRows real_rows(const RowPattern& pattern, const Piece& piece, SramPort& sram);

 private:
  /// Makes `rows_` as long as the piece has indices, and returns which is its first.
  uint64_t reserve_rows(const RowPattern& pattern, const Piece& piece);

  uint64_t core_ = 0, cores_ = 1;
  uint64_t places_ = 0;
  std::vector<uint32_t> rows_;
};

}  // namespace systole
