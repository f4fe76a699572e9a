#pragma once

#include <cstdint>
#include <deque>
#include <vector>

#include "sc_models/compute/array_pins.h"
#include "sc_models/numerics/mac.h"
#include "tb/verilated/rtl_parameters.h"

namespace systole::test {

/// Choices that the pins leave to a design.
struct Habits {
  uint64_t latency_cycles = 3;
  size_t fifo_rows = 100;
  bool takes_preloads_late = false;  ///< After the last beat. If not, tiles ahead.
  bool ready_waits_for_valid = false;
};

enum class Bug : uint8_t {
  none,
  far_pe_under_back_pressure,
  far_pe_under_a_late_preload,
  far_row_under_a_bubble,
  beat_1025_is_lost,
  beat_65537_is_lost,
  tile_65537_is_lost,
  result_is_given_up,
  result_fades,
  valid_blinks,
  valid_waits_for_ready,
  sums_fade_in_a_bubble,
  gives_up_on_a_preload,
  never_wakes,
  full_fifo_loses_a_row,
  early_preload_is_lost,
  results_survive_a_reset,
  sums_survive_a_reset,
  long_reset_hangs,
  bf16_needs_fp16,
  row_cannot_leave,
  repeats_its_last_row,
};

/// An array of another design than the product's. It sums one tile at a time from zero or from a
/// queue of preloads, and keeps its results in a FIFO.
class SerialArray : public PinArray {
 public:
  SerialArray(const RtlParameters& array, const Habits& habits, Bug bug = Bug::none)
      : array_(array), habits_(habits), bug_(bug), out_(array.cols) {}

  const ArrayOutputs& settle(const ArrayInputs& in) override {
    const bool may_be_ready = !habits_.ready_waits_for_valid;
    out_.in_ready = !has_ended() && !is_stuck_ && (may_be_ready || saw_beat_);
    const bool has_room = habits_.takes_preloads_late ? has_ended() && lacks_preload()
                                                      : preloads_.size() < 3 * size_t{array_.rows};
    out_.preload_ready = has_room && (may_be_ready || in.preload_valid);
    out_.out_valid = !results_.empty() && results_.front().ready_at <= now_ &&
                     !(has(Bug::valid_blinks) && waited_ == 40) &&
                     !(has(Bug::valid_waits_for_ready) && !in.out_ready);
    if (!results_.empty()) {
      out_.out = results_.front().sums;
      out_.out_last = results_.front().is_last;
    }
    if (has(Bug::result_fades) && waited_ > 65536) out_.out.back() ^= 1;
    return out_;
  }

  void clock(const ArrayInputs& in) override {
    ++now_;
    reset_cycles_ = in.reset ? reset_cycles_ + 1 : 0;
    if (in.reset) {
      reset();
      return;
    }
    give_result(in);
    if (has_ended()) finish_tile();
    if (in.preload_valid && out_.preload_ready) preloads_.push_back(in.preload);
    const bool takes_beat = in.in_valid && out_.in_ready;
    saw_beat_ = in.in_valid && !takes_beat;
    since_beat_ = takes_beat ? 0 : since_beat_ + 1;
    if (takes_beat) beats_.push_back(in);
    suffer(in);
  }

  std::span<const uint32_t> sums() override { return {}; }

 private:
  struct ResultRow {
    std::vector<uint32_t> sums;
    bool is_last;
    uint64_t ready_at;
  };

  bool has(Bug bug) const { return bug_ == bug; }
  bool has_ended() const { return !beats_.empty() && beats_.back().last; }
  bool lacks_preload() const {
    return beats_.front().wants_preload && preloads_.size() < array_.rows;
  }

  void reset() {
    if (has(Bug::sums_survive_a_reset) && beats_.size() > 1) spoilt_pe_ = 0;
    if (!has(Bug::results_survive_a_reset)) results_.clear();
    is_stuck_ = has(Bug::long_reset_hangs) && reset_cycles_ > 2;
    beats_.clear();
    preloads_.clear();
    waited_ = 0;
  }

  void give_result(const ArrayInputs& in) {
    const bool is_given_up = has(Bug::result_is_given_up) && waited_ == 4096;
    const bool leaves = out_.out_valid && (in.out_ready || is_given_up);
    waited_ = out_.out_valid && !leaves ? waited_ + 1 : 0;
    if (leaves) results_.pop_front();
    if (has(Bug::repeats_its_last_row) && results_.empty() && beats_.empty() && since_beat_ == 40)
      results_.push_back({out_.out, false, now_});
  }

  /// The bugs that a stall sets off.
  void suffer(const ArrayInputs& in) {
    const size_t far_pe = 32 * size_t{array_.cols} + 32;
    is_stuck_ = is_stuck_ || (has(Bug::never_wakes) && beats_.empty() && since_beat_ == 4096);
    if (beats_.empty()) return;
    const bool is_late = lacks_preload() && !in.preload_valid;
    const bool is_bubble = !in.in_valid && !has_ended();
    if (has(Bug::far_pe_under_back_pressure) && waited_ > 0) spoilt_pe_ = far_pe;
    if (has(Bug::far_pe_under_a_late_preload) && is_late) spoilt_pe_ = far_pe;
    if (has(Bug::far_row_under_a_bubble) && is_bubble) spoilt_pe_ = 64 * size_t{array_.cols};
    if (has(Bug::sums_fade_in_a_bubble) && is_bubble && since_beat_ == 4096) spoilt_pe_ = 0;
    if (has(Bug::gives_up_on_a_preload) && is_late && since_beat_ == 4096) spoilt_pe_ = 0;
    if (has(Bug::early_preload_is_lost) && !beats_.front().wants_preload && in.last)
      preloads_.clear();
  }

  void finish_tile() {
    const bool is_full = results_.size() + array_.rows > habits_.fifo_rows;
    if (is_full && has(Bug::full_fifo_loses_a_row)) results_.pop_back();
    if (is_full || lacks_preload()) return;
    const bool is_lost = has(Bug::tile_65537_is_lost) && ++tiles_ == 65537;
    for (size_t i = 0; i < array_.rows; ++i) {
      std::vector<uint32_t> sums(array_.cols);
      if (beats_.front().wants_preload) {
        sums = preloads_.front();
        preloads_.pop_front();
      }
      for (size_t j = 0; j < array_.cols; ++j)
        sums[j] = sum_of(i, j, sums[j]) ^ (i * array_.cols + j == spoilt_pe_ ? 1 : 0);
      if (!is_lost) results_.push_back({sums, i + 1 == array_.rows, now_ + habits_.latency_cycles});
    }
    beats_.clear();
  }

  uint32_t sum_of(size_t i, size_t j, uint32_t sum) const {
    for (size_t k = 0; k < beats_.size(); ++k) {
      const ArrayInputs& beat = beats_[k];
      const bool stays = has(Bug::row_cannot_leave) && beats_.front().row_valid[i] != 0;
      if ((beat.row_valid[i] == 0 && !stays) || beat.col_valid[j] == 0) continue;
      if (k == (has(Bug::beat_1025_is_lost) ? 1024 : SIZE_MAX)) continue;
      if (k == (has(Bug::beat_65537_is_lost) ? 65536 : SIZE_MAX)) continue;
      sum = step(beat.dtype, beat.a[i], beat.b[j], sum);
    }
    return sum;
  }

  uint32_t step(DType dtype, uint16_t a, uint16_t b, uint32_t sum) const {
    if (dtype == DType::int8) return mac<DType::int8>(a, b, sum);
    if (dtype == DType::fp16) return mac<DType::fp16>(a, b, sum);
    const bool is_missing =
        has(Bug::bf16_needs_fp16) && array_.has(DType::int8) && !array_.has(DType::fp16);
    return is_missing ? sum : mac<DType::bf16>(a, b, sum);
  }

  RtlParameters array_;
  Habits habits_;
  Bug bug_;
  ArrayOutputs out_;

  std::vector<ArrayInputs> beats_;  ///< Of the tile at hand.
  std::deque<std::vector<uint32_t>> preloads_;
  std::deque<ResultRow> results_;
  uint64_t now_ = 0, waited_ = 0, since_beat_ = 0, reset_cycles_ = 0, tiles_ = 0;
  size_t spoilt_pe_ = SIZE_MAX;
  bool saw_beat_ = false;
  bool is_stuck_ = false;
};

}  // namespace systole::test
