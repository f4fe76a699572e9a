#pragma once

#include <cstdint>
#include <deque>
#include <string>
#include <vector>

#include "sc_models/compute/array_pins.h"
#include "tb/verilated/rtl_parameters.h"

namespace systole {

/// Follows the tiles from an array's pins alone, and holds it to the rules of array_pins.h at any
/// latency: results are due, in order and steady until they are taken, and the array does not hang.
/// It throws ArrayError.
class ProtocolMonitor {
 public:
  struct Tile {
    uint64_t number;  ///< From 0, in the order of first beats.
    DType dtype;
    bool has_preload;
    uint64_t beats = 0;
    std::vector<uint8_t> row_valid, col_valid;  ///< Of the latest beat.
  };

  explicit ProtocolMonitor(const RtlParameters& array) : array_(array) {}

  /// For a beat that is taken, before its cycle's check(). Returns its tile's number.
  uint64_t take_beat(const ArrayInputs& in);
  void check(const ArrayOutputs& out) const;
  /// Cycles in which the testbench `withholds` work do not count towards a hang.
  void clock(const ArrayInputs& in, const ArrayOutputs& out, bool withholds);
  void reset();

  /// In the order of their turns.
  const std::deque<Tile>& open() const { return open_; }
  /// Whose results are due, in their order.
  const std::deque<Tile>& ended() const { return ended_; }
  uint64_t tiles_begun() const { return begun_; }
  uint32_t result_row() const { return result_row_; }
  /// For how long the row on offer has not been taken.
  uint64_t waited_cycles() const { return waited_cycles_; }
  /// Of tiles that have begun. Negative where the array has taken rows ahead.
  int64_t preload_rows_owed() const { return preload_rows_owed_; }
  /// For example "row 2 of tile 7 is due".
  std::string describe_due() const;

 private:
  std::string describe_row() const;
  void check_waiting_row(const ArrayOutputs& out) const;
  std::string describe_hang(const ArrayInputs& in) const;

  const RtlParameters& array_;
  std::deque<Tile> open_, ended_;
  uint64_t begun_ = 0;
  uint32_t result_row_ = 0;
  uint64_t waited_cycles_ = 0;
  std::vector<uint32_t> waiting_row_;
  int64_t preload_rows_owed_ = 0;
  uint64_t quiet_cycles_ = 0;
  bool has_just_been_reset_ = true;  ///< No tile has ended since.
};

}  // namespace systole
