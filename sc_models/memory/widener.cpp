#include "sc_models/memory/widener.h"

#include <algorithm>

#include "sc_models/numerics/packing.h"
#include "sc_models/numerics/vector_lanes.h"
#include "sc_models/numerics/widen.h"
#include "sc_models/spec/scale_layout.h"

namespace systole {

void Widener::read(const Load& load, const Piece& piece, SramPort& sram) {
  const GroupScales& groups = load.groups;
  if (groups.rows == 0) return;
  scales_.read(load, piece, groups.scales, groups.dtype, sram);
  if (groups.has_zeros) zeros_.read(load, piece, groups.zeros, load.widen_from, sram);
}

uint64_t Widener::widen(const Load& load, const Piece& piece, const uint8_t* narrow,
                        uint8_t* wide) {
  const GroupScales& groups = load.groups;
  Widening widening{load.widen_from, load.widen_to};
  if (groups.rows == 0) return systole::widen(widening, narrow, piece.rows, piece.cols, wide);

  uint64_t clipped = 0;
  uint64_t in_group = (uint64_t{groups.first_in_group} + piece.row) % groups.rows;
  for (uint64_t row = 0, group = 0; row < piece.rows; ++group, in_group = 0) {
    const uint64_t rows = std::min(groups.rows - in_group, piece.rows - row);
    widening.scales = scales_.spread(load, piece, group, 1);
    if (groups.has_zeros) widening.negated_zeros = zeros_.spread(load, piece, group, -1);
    const uint64_t first = row * piece.cols;
    clipped += systole::widen(widening, &narrow[first * bytes_of(widening.from)], rows, piece.cols,
                              &wide[first * bytes_of(widening.to)]);
    row += rows;
  }
  return clipped;
}

void Widener::Patch::read(const Load& load, const Piece& piece, uint32_t address, DType dtype,
                          SramPort& sram) {
  const GroupScales& groups = load.groups;
  const uint64_t top = uint64_t{groups.first_in_group} + piece.row;
  const uint64_t first_row = top / groups.rows;
  const uint64_t rows = ceil_div(top + piece.rows, groups.rows) - first_row;
  dtype_ = dtype;
  first_col_ = piece.col / groups.cols;
  cols_ = ceil_div(piece.col + piece.cols, groups.cols) - first_col_;
  const uint64_t first_byte = first_col_ * info(dtype).bits / 8;
  pitch_bytes_ = row_bytes(dtype, first_col_ + cols_) - first_byte;
  bytes_.resize(rows * pitch_bytes_);
  const uint64_t local_pitch = row_bytes(dtype, GroupGrid(load).cols);
  sram.read({address + first_row * local_pitch + first_byte, pitch_bytes_, rows, local_pitch},
            bytes_.data());
}

const float* Widener::Patch::spread(const Load& load, const Piece& piece, uint64_t row,
                                    float sign) {
  const uint8_t* elements = &bytes_[row * pitch_bytes_];
  if (is_packed(dtype_)) {
    unpacked_.resize(cols_);
    unpack_nibbles(elements, first_col_ % 2, cols_, unpacked_.data());
    elements = unpacked_.data();
  }
  by_group_.resize(cols_);
  decode_elements(dtype_, sign, elements, cols_, by_group_.data());
  const uint64_t sharers = load.groups.cols;
  if (sharers == 1) return by_group_.data();

  by_col_.clear();
  for (uint64_t group = 0; group < cols_; ++group) {
    const uint64_t end = (first_col_ + group + 1) * sharers - piece.col;
    by_col_.resize(std::min<uint64_t>(end, piece.cols), by_group_[group]);
  }
  return by_col_.data();
}

}  // namespace systole
