#include "sc_models/compute/pe_array.h"

#include <algorithm>

#include "sc_models/numerics/mac.h"

namespace systole {
namespace {

size_t count_down(size_t cycles) { return cycles > 0 ? cycles - 1 : 0; }

/// Without a branch, so that the compiler steps many PEs at once.
uint32_t mux(bool select, uint32_t if_set, uint32_t if_clear) {
  const uint32_t mask = select ? ~0U : 0U;
  return (if_set & mask) | (if_clear & ~mask);
}

}  // namespace

PeArray::PeArray(uint32_t rows, uint32_t cols, uint32_t /*float_stages*/)
    : rows_(rows),
      cols_(cols),
      preload_bus_(cols),
      result_bus_(cols),
      a_(rows_ * cols_),
      b_(rows_ * cols_),
      sums_(rows_ * cols_),
      a_high_(rows_ * cols_),
      b_high_(rows_ * cols_),
      out_(cols) {
  for (size_t i = 0; i < rows_; ++i) a_skew_.emplace_back(i);
  for (size_t j = 0; j < cols_; ++j) {
    b_skew_.emplace_back(j);
    preload_skew_.emplace_back(j);
    out_deskew_.emplace_back(cols_ - 1 - j);
  }
  a_high_skew_ = a_skew_;
  b_high_skew_ = b_skew_;
}

const ArrayOutputs& PeArray::settle(const ArrayInputs& in) {
  const bool result_waits = out_.out_valid && !in.out_ready;
  const bool needs_preload_row = preloading_ && first_gap_ > 0;
  advances_ = !result_waits && (!needs_preload_row || in.preload_valid);

  // A column's buses carry one value a cycle, and a tile needs each for R cycles. So first beats
  // are R cycles apart, and a tile waits until its last beat will be R after the one before.
  const bool buses_free = first_gap_ == 0 && in.depth > last_gap_;
  const bool may_follow = wave_left_ == 0 || (in.overlap && in.dtype == dtype_);
  const bool has_preload = !in.wants_preload || in.preload_valid;
  out_.in_ready = advances_ && (!in.first || (buses_free && may_follow && has_preload));
  takes_beat_ = in.in_valid && out_.in_ready;

  const bool begins_preload = takes_beat_ && in.first && in.wants_preload;
  out_.preload_ready = !result_waits && (needs_preload_row || begins_preload);
  takes_preload_ = in.preload_valid && out_.preload_ready;
  out_.busy = takes_beat_ || wave_left_ > 0;
  return out_;
}

void PeArray::clock(const ArrayInputs& in) {
  if (in.reset) {
    *this = PeArray(static_cast<uint32_t>(rows_), static_cast<uint32_t>(cols_));
    return;
  }
  if (!advances_) {
    out_.out_valid = out_.out_valid && !in.out_ready;
    return;
  }
  drain();
  feed(in);
  pace(in);
  if (dtype_ == DType::int8) multiply<DType::int8>();
  if (dtype_ == DType::fp16) multiply<DType::fp16>();
  if (dtype_ == DType::bf16) multiply<DType::bf16>();
  if (dtype_ == DType::int16) multiply<DType::int16>();
  if (dtype_ == DType::fp32) {
    feed_upper_halves(in);
    multiply<DType::fp32>();
  }
}

/// Each column's mux picks the PE that met `last` a cycle ago. Delays line the columns up again,
/// and the row goes into the output register.
void PeArray::drain() {
  std::ranges::fill(result_bus_, 0);
  out_.out_valid = false;
  for (size_t row = 0; row < a_.size(); row += cols_) {
    for (size_t j = 0; j < cols_; ++j)
      result_bus_[j] |= mux(a_[row + j] & kLast, sums_[row + j], 0);
    if (a_[row + cols_ - 1] & kLast) out_.out_valid = true;
  }
  out_.out_last = a_.back() & kLast;
  for (size_t j = 0; j < cols_; ++j) out_.out[j] = out_deskew_[j].shift(result_bus_[j]);
}

/// Operands move one PE along, and new ones come out of the skew registers at the edges.
void PeArray::feed(const ArrayInputs& in) {
  std::shift_right(a_.begin(), a_.end(), 1);
  std::shift_right(b_.begin(), b_.end(), static_cast<ptrdiff_t>(cols_));

  const auto operand = [&](bool valid, uint16_t bits) {
    return takes_beat_ && valid ? kValid | bits : 0;
  };
  const uint32_t flags = takes_beat_ ? (in.first ? kFirst : 0) | (in.last ? kLast : 0) : 0;
  for (size_t i = 0; i < rows_; ++i) {
    a_[i * cols_] = a_skew_[i].shift(flags | operand(in.row_valid[i], in.a[i]));
  }
  for (size_t j = 0; j < cols_; ++j) {
    b_[j] = b_skew_[j].shift(operand(in.col_valid[j], in.b[j]));
    preload_bus_[j] = preload_skew_[j].shift(takes_preload_ ? in.preload[j] : 0);
  }
}

void PeArray::feed_upper_halves(const ArrayInputs& in) {
  std::shift_right(a_high_.begin(), a_high_.end(), 1);
  std::shift_right(b_high_.begin(), b_high_.end(), static_cast<ptrdiff_t>(cols_));
  for (size_t i = 0; i < rows_; ++i) a_high_[i * cols_] = a_high_skew_[i].shift(in.a_high[i]);
  for (size_t j = 0; j < cols_; ++j) b_high_[j] = b_high_skew_[j].shift(in.b_high[j]);
}

void PeArray::pace(const ArrayInputs& in) {
  const bool begins_tile = takes_beat_ && in.first;
  first_gap_ = begins_tile ? rows_ - 1 : count_down(first_gap_);
  last_gap_ = takes_beat_ && in.last ? rows_ - 1 : count_down(last_gap_);
  wave_left_ = takes_beat_ ? rows_ + cols_ - 2 : count_down(wave_left_);
  if (begins_tile) {
    preloading_ = in.wants_preload;
    dtype_ = in.dtype;
  }
}

/// What every PE does in a cycle.
template <DType Operand>
void PeArray::multiply() {
  const auto operand = [](uint32_t flagged, uint32_t high) {
    return Operand == DType::fp32 ? high << 16 | (flagged & 0xFFFF) : flagged;
  };
  for (size_t row = 0; row < a_.size(); row += cols_) {
    for (size_t j = 0; j < cols_; ++j) {
      const uint32_t a = a_[row + j];
      const uint32_t b = b_[row + j];
      const uint32_t start = mux(a & kFirst, preload_bus_[j], sums_[row + j]);
      const uint32_t sum =
          mac<Operand>(operand(a, a_high_[row + j]), operand(b, b_high_[row + j]), start);
      sums_[row + j] = mux(a & b & kValid, sum, start);
    }
  }
}

PeArray::Step PeArray::latest_step(size_t i, size_t j) const {
  const uint32_t a = a_[i * cols_ + j];
  const uint32_t b = b_[i * cols_ + j];
  return {(a & b & kValid) != 0, static_cast<uint16_t>(a), static_cast<uint16_t>(b),
          a & kFirst ? std::optional(preload_bus_[j]) : std::nullopt};
}

}  // namespace systole
