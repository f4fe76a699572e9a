#pragma once

#include <cstdint>
#include <span>
#include <stdexcept>
#include <vector>

#include "sc_models/numerics/dtype.h"

namespace systole {

/// The array has three valid/ready channels. A transfer happens at a clock edge where both are
/// high.
///  - in: a beat is one k of a tile, a column of A and a row of B.
///  - preload: R rows of starting sums for a tile that asks for them, the first with its first
///    beat.
///  - out: R rows of results for every tile, in the order of the tiles' last beats.
/// A tile is open from its first beat to its last. An array with S float stages has up to S tiles
/// of one float type open, and they take turns: a beat that is not a first belongs to the open tile
/// that has waited longest. While a tile is open, a first beat that is not taken must give way to
/// that tile's. Any other offer stands until it is taken.
struct ArrayInputs {
  ArrayInputs(uint32_t rows, uint32_t cols)
      : row_valid(rows),
        a(rows),
        col_valid(cols),
        b(cols),
        a_high(rows),
        b_high(cols),
        preload(cols) {}

  bool reset = false;
  bool overlap = true;  ///< Low: once a tile has ended, none begins until the wave has left.

  bool in_valid = false;
  bool first = false;
  bool last = false;
  DType dtype = DType::int8;       ///< The same for all beats of a tile.
  uint32_t depth = 1;              ///< With `first`: the tile's K, or R if that is less.
  bool wants_preload = false;      ///< With `first`. Without it, sums start at zero.
  std::vector<uint8_t> row_valid;  ///< A ragged tile leaves rows and columns out.
  std::vector<uint16_t> a;
  std::vector<uint8_t> col_valid;
  std::vector<uint16_t> b;
  std::vector<uint16_t> a_high, b_high;  ///< The upper halves of FP32, which only the model has.

  bool preload_valid = false;
  std::vector<uint32_t> preload;

  bool out_ready = true;
};

struct ArrayOutputs {
  explicit ArrayOutputs(uint32_t cols) : out(cols) {}

  bool in_ready = false;  ///< Depends on the beat, but not on `in_valid`.
  bool preload_ready = false;
  bool out_valid = false;
  bool out_last = false;  ///< A tile's last row.
  std::vector<uint32_t> out;
  bool busy = false;  ///< A beat is entering, or on its way through the PEs.

  bool operator==(const ArrayOutputs&) const = default;
};

/// An array hung, broke its protocol, failed an assertion or differs from its reference.
class ArrayError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// An array seen from its pins. A cycle is: drive the inputs, settle(), read the outputs, clock().
class PinArray {
 public:
  virtual ~PinArray() = default;
  virtual const ArrayOutputs& settle(const ArrayInputs& in) = 0;
  /// The rising edge, with the inputs of the last settle().
  virtual void clock(const ArrayInputs& in) = 0;
  /// The sum that has last left each PE's multiply-add, row-major.
  virtual std::span<const uint32_t> sums() = 0;
};

}  // namespace systole
