#include "sc_models/memory/look_up.h"

#include <numbers>
#include <numeric>
#include <utility>

#include "sc_models/spec/footprint.h"

namespace systole {
namespace {

/// Steps of the golden section leave the most even gaps, and one with no factor in common with the
/// table misses no row.
uint64_t jump_through(uint64_t table_rows) {
  auto jump = static_cast<uint64_t>(static_cast<double>(table_rows) / std::numbers::phi);
  while (std::gcd(jump, table_rows) != 1) ++jump;
  return jump;
}

}  // namespace

void LookUp::restart(size_t core, size_t cores) {
  core_ = core;
  cores_ = cores;
  places_ = 0;
}

uint64_t LookUp::reserve(const RowPattern& pattern, uint32_t rows) {
  return std::exchange(places_, places_ + indices_read(pattern, rows).bytes / sizeof(int32_t));
}

uint64_t LookUp::reserve_rows(const RowPattern& pattern, const Piece& piece) {
  const uint64_t first_row = uint64_t{pattern.first_row} + piece.row;
  const uint64_t first = pattern.digits_of(first_row).rest;
  rows_.resize(pattern.digits_of(first_row + piece.rows - 1).rest - first + 1);
  return first;
}

TableRows LookUp::stand_ins(const RowPattern& pattern, const Piece& piece, uint64_t first_place) {
  const uint64_t table_rows = pattern.table_rows;
  const uint64_t jump = jump_through(table_rows);
  uint64_t place = table_rows * core_ / cores_ + first_place + reserve_rows(pattern, piece) -
                   pattern.digits_of(pattern.first_row).rest;
  for (uint32_t& row : rows_) row = static_cast<uint32_t>(place++ % table_rows * jump % table_rows);
  return rows_;
}

TableRows LookUp::real_rows(const RowPattern& pattern, const Piece& piece, SramPort& sram) {
  const uint64_t first = reserve_rows(pattern, piece);
  sram.peek(pattern.indices + first * sizeof(int32_t),
            static_cast<uint32_t>(rows_.size() * sizeof(int32_t)), rows_.data());
  for (uint32_t& row : rows_) {
    const int64_t index = static_cast<int32_t>(row);
    const int64_t from_start = index < 0 ? index + pattern.table_rows : index;
    if (from_start < 0 || from_start >= pattern.table_rows) return {};
    row = static_cast<uint32_t>(from_start);
  }
  return rows_;
}

}  // namespace systole
