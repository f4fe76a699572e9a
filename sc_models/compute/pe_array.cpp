#include "sc_models/compute/pe_array.h"

#include <algorithm>
#include <bit>
#include <cstring>

#include "sc_models/base/arithmetic.h"
#include "sc_models/numerics/mac.h"
#include "sc_models/spec/float_stages.h"

namespace systole {
namespace {

size_t count_down(size_t cycles) { return cycles > 0 ? cycles - 1 : 0; }

/// Without a branch, so that the compiler steps many PEs at once.
uint32_t mux(bool select, uint32_t if_set, uint32_t if_clear) {
  const uint32_t mask = select ? ~0U : 0U;
  return (if_set & mask) | (if_clear & ~mask);
}

/// Moves every value so many PEs on. `from` may be `to`.
void pass_on(const std::vector<uint32_t>& from, size_t pes, std::vector<uint32_t>& to) {
  std::memmove(to.data() + pes, from.data(), (from.size() - pes) * sizeof(uint32_t));
}

}  // namespace

PeArray::History::History(size_t lanes, size_t cycles)
    : lanes_(lanes), mask_(std::bit_ceil(cycles + 1) - 1), values_((mask_ + 1) * lanes) {}

PeArray::PeArray(uint32_t rows, uint32_t cols, uint32_t float_stages)
    : rows_(rows),
      cols_(cols),
      float_stages_(float_stages),
      lap_cycles_(round_up(rows, float_stages)),
      fifo_rows_(rows_ + cols_ + float_stages),
      beats_(rows_ + cols_, std::max(lap_cycles_, cols_)),
      preloads_(cols_, cols_),
      preload_bus_(cols),
      a_high_(rows_ * cols_),
      b_high_(rows_ * cols_),
      fifo_(fifo_rows_ * cols_),
      result_bus_(cols),
      result_flags_(cols),
      rows_written_(cols),
      out_(cols) {
  const std::vector<uint32_t> plane(rows_ * cols_);
  slots_.assign(float_stages, {plane, plane, plane, plane});
}

uint32_t PeArray::stages(DType dtype) const { return stages_of(dtype, float_stages_); }

/// A column's buses carry one value a cycle, and a tile needs each for R cycles. So first beats
/// are R cycles apart, and so are last beats. A tile that runs alone waits for both as it begins.
bool PeArray::may_begin(const ArrayInputs& in) const {
  const bool buses_free = first_gap_ == 0 && (stages(in.dtype) > 1 || in.depth > last_gap_);
  const bool may_follow = is_empty() || (in.dtype == dtype_ && (in.overlap || !has_ended_));
  return buses_free && may_follow && (!in.wants_preload || in.preload_valid);
}

const ArrayOutputs& PeArray::settle(const ArrayInputs& in) {
  const bool needs_preload_row = preloading_ && first_gap_ > 0 && lap_left_ == 0;
  is_muted_ = lap_left_ > 0 || (needs_preload_row && !in.preload_valid);

  const bool is_due = (open_slots_ & 1) != 0;
  const bool may_end = last_gap_ == 0 && rows_promised_ + rows_ <= rows_taken_ + fifo_rows_;
  out_.in_ready = !is_muted_ && turn_left_ == 0 && (in.first ? !is_due && may_begin(in) : is_due) &&
                  (!in.last || may_end);
  takes_beat_ = in.in_valid && out_.in_ready;

  out_.preload_ready = needs_preload_row || (takes_beat_ && in.first && in.wants_preload);
  takes_preload_ = in.preload_valid && out_.preload_ready;
  out_.busy = takes_beat_ || wave_left_ > 0;
  return out_;
}

void PeArray::clock(const ArrayInputs& in) {
  if (in.reset) {
    *this = PeArray(static_cast<uint32_t>(rows_), static_cast<uint32_t>(cols_), float_stages_);
    return;
  }
  drain(in);
  record(in);
  // The slot before has the operands of the cycle before.
  const Slot& before =
      slots_[stages(dtype_) > 1 ? (slot_ + float_stages_ - 1) % float_stages_ : slot_];
  pass_on(before.a, 1, slots_[slot_].a);
  pass_on(before.b, cols_, slots_[slot_].b);
  pace(in);
  feed();
  if (dtype_ == DType::int8) multiply<DType::int8>();
  if (dtype_ == DType::fp16) multiply<DType::fp16>();
  if (dtype_ == DType::bf16) multiply<DType::bf16>();
  if (dtype_ == DType::int16) multiply<DType::int16>();
  if (dtype_ == DType::fp32) multiply<DType::fp32>();
  if (stages(dtype_) > 1) slot_ = (slot_ + 1) % float_stages_;
}

/// Each column's mux picks the PE whose last step is ready, and writes its sum into the FIFO. A row
/// can leave once the last column has written it.
void PeArray::drain(const ArrayInputs& in) {
  const Slot& slot = slots_[slot_];
  std::ranges::fill(result_bus_, 0);
  std::ranges::fill(result_flags_, 0);
  for (size_t row = 0; row < slot.a.size(); row += cols_) {
    for (size_t j = 0; j < cols_; ++j) {
      result_bus_[j] |= mux(slot.a[row + j] & kLast, slot.sums[row + j], 0);
      result_flags_[j] |= slot.a[row + j];
    }
  }
  for (size_t j = 0; j < cols_; ++j) {
    if (result_flags_[j] & kLast)
      fifo_[rows_written_[j]++ % fifo_rows_ * cols_ + j] = result_bus_[j];
  }

  if (out_.out_valid && in.out_ready) ++rows_taken_;
  out_.out_valid = rows_taken_ < rows_written_.back();
  out_.out_last = (rows_taken_ + 1) % rows_ == 0;
  std::copy_n(&fifo_[rows_taken_ % fifo_rows_ * cols_], cols_, out_.out.begin());
}

/// In a lap the latest beats enter once more. As it ends, they are where they were when it began.
void PeArray::record(const ArrayInputs& in) {
  uint64_t* preload = preloads_.push();
  for (size_t j = 0; j < cols_; ++j) preload[j] = takes_preload_ ? in.preload[j] : 0;

  uint64_t* lanes = beats_.push();
  if (is_muted_) {
    std::copy_n(beats_.ago(lap_cycles_), rows_ + cols_, lanes);
  } else if (!takes_beat_) {
    std::fill_n(lanes, rows_ + cols_, 0);
  } else {
    const auto operand = [](bool valid, uint64_t high, uint16_t low) {
      return high << 32 | (valid ? kValid : 0) | low;
    };
    const uint32_t flags = kBeat | (in.first ? kFirst : 0) | (in.last ? kLast : 0);
    for (size_t i = 0; i < rows_; ++i)
      lanes[i] = flags | operand(in.row_valid[i], in.a_high[i], in.a[i]);
    for (size_t j = 0; j < cols_; ++j)
      lanes[rows_ + j] = operand(in.col_valid[j], in.b_high[j], in.b[j]);
  }
}

/// New operands come out of the history at the edges.
void PeArray::feed() {
  Slot& slot = slots_[slot_];
  if (dtype_ == DType::fp32) {
    pass_on(a_high_, 1, a_high_);
    pass_on(b_high_, cols_, b_high_);
  }
  for (size_t i = 0; i < rows_; ++i) {
    const uint64_t lane = is_muted_ ? 0 : beats_.ago(i)[i];
    slot.a[i * cols_] = static_cast<uint32_t>(lane);
    a_high_[i * cols_] = static_cast<uint32_t>(lane >> 32);
  }
  for (size_t j = 0; j < cols_; ++j) {
    const uint64_t lane = beats_.ago(j)[rows_ + j];
    slot.b[j] = static_cast<uint32_t>(lane);
    b_high_[j] = static_cast<uint32_t>(lane >> 32);
    preload_bus_[j] = static_cast<uint32_t>(preloads_.ago(j)[j]);
  }
}

void PeArray::pace(const ArrayInputs& in) {
  if (is_muted_) {
    lap_left_ = (lap_left_ > 0 ? lap_left_ : lap_cycles_) - 1;
    return;
  }
  const bool begins_tile = takes_beat_ && in.first;
  const bool ends_tile = takes_beat_ && in.last;
  has_ended_ = ends_tile || (has_ended_ && !is_empty());
  if (begins_tile) {
    preloading_ = in.wants_preload;
    dtype_ = in.dtype;
  }
  if (ends_tile) rows_promised_ += rows_;
  const uint32_t turn_cycles = stages(dtype_);
  first_gap_ = begins_tile ? rows_ - 1 : count_down(first_gap_);
  last_gap_ = ends_tile ? rows_ - 1 : count_down(last_gap_);
  wave_left_ = takes_beat_ ? rows_ + cols_ + turn_cycles - 3 : count_down(wave_left_);

  if ((open_slots_ & 1) != 0 && !takes_beat_) {
    turn_left_ = (turn_left_ > 0 ? turn_left_ : turn_cycles) - 1;
  } else {
    open_slots_ = open_slots_ >> 1 | (takes_beat_ && !in.last ? 1U << (turn_cycles - 1) : 0);
  }
}

/// What every PE begins in a cycle. The sum shows when its slot comes round again.
template <DType Operand>
void PeArray::multiply() {
  const auto operand = [](uint32_t flagged, uint32_t high) {
    return Operand == DType::fp32 ? high << 16 | (flagged & 0xFFFF) : flagged;
  };
  Slot& slot = slots_[slot_];
  slot.starts.swap(slot.sums);
  for (size_t row = 0; row < slot.a.size(); row += cols_) {
    for (size_t j = 0; j < cols_; ++j)
      slot.starts[row + j] = mux(slot.a[row + j] & kFirst, preload_bus_[j], slot.starts[row + j]);
  }
  for (size_t pe = 0; pe < slot.a.size(); ++pe) {
    const uint32_t a = slot.a[pe];
    const uint32_t b = slot.b[pe];
    const uint32_t start = slot.starts[pe];
    const uint32_t sum = mac<Operand>(operand(a, a_high_[pe]), operand(b, b_high_[pe]), start);
    slot.sums[pe] = mux(a & b & kValid, sum, start);
  }
}

PeArray::Step PeArray::latest_step(size_t i, size_t j) const {
  const Slot& slot = slots_[slot_];
  const size_t pe = i * cols_ + j;
  const uint32_t a = slot.a[pe];
  const uint32_t b = slot.b[pe];
  return {(a & b & kValid) != 0, static_cast<uint16_t>(a), static_cast<uint16_t>(b),
          (a & kFirst) != 0, slot.starts[pe]};
}

}  // namespace systole
