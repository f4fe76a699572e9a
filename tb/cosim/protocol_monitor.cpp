#include "tb/cosim/protocol_monitor.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "sc_models/spec/float_stages.h"

namespace systole {
namespace {

/// Far longer than any pipeline.
uint64_t most_quiet_cycles(const RtlParameters& array) {
  return 10000 + 8 * (uint64_t{array.rows} + array.cols);
}

}  // namespace

uint64_t ProtocolMonitor::take_beat(const ArrayInputs& in) {
  if (in.first && !open_.empty() &&
      (in.dtype != open_.front().dtype ||
       open_.size() == stages_of(in.dtype, array_.float_stages))) {
    throw ArrayError(fmt::format("tile {}, in {}, is let in beside {} open in {}", begun_,
                                 info(in.dtype).name, open_.size(),
                                 info(open_.front().dtype).name));
  }
  Tile tile = in.first ? Tile{begun_++, in.dtype, in.wants_preload} : std::move(open_.front());
  if (!in.first) open_.pop_front();
  if (in.first && in.wants_preload) preload_rows_owed_ += array_.rows;
  if (in.last) has_just_been_reset_ = false;
  ++tile.beats;
  tile.row_valid = in.row_valid;
  tile.col_valid = in.col_valid;
  return (in.last ? ended_ : open_).emplace_back(std::move(tile)).number;
}

void ProtocolMonitor::check(const ArrayOutputs& out) const {
  if (waited_cycles_ > 0) check_waiting_row(out);
  if (!out.out_valid) return;
  if (ended_.empty()) {
    throw ArrayError(fmt::format("out_valid_o is high, but no result is due: {}",
                                 has_just_been_reset_ ? "no tile has ended since the reset"
                                                      : "each tile that has ended gave its rows"));
  }
  if (out.out_last != (result_row_ + 1 == array_.rows)) {
    throw ArrayError(fmt::format("out_last_o is {:d} with {}, which has {} rows", out.out_last,
                                 describe_row(), array_.rows));
  }
}

void ProtocolMonitor::check_waiting_row(const ArrayOutputs& out) const {
  if (!out.out_valid) {
    throw ArrayError(fmt::format("out_valid_o fell before {} was taken, after {} cycles on offer",
                                 describe_row(), waited_cycles_));
  }
  if (out.out == waiting_row_) return;
  const size_t j = std::ranges::mismatch(out.out, waiting_row_).in1 - out.out.begin();
  throw ArrayError(fmt::format(
      "the result of PE({}, {}) in tile {} changed from {:#010x} to {:#010x} before it "
      "was taken, after {} cycles on offer",
      result_row_, j, ended_.front().number, waiting_row_[j], out.out[j], waited_cycles_));
}

void ProtocolMonitor::clock(const ArrayInputs& in, const ArrayOutputs& out, bool withholds) {
  const bool takes_preload = in.preload_valid && out.preload_ready;
  if (takes_preload) --preload_rows_owed_;
  waited_cycles_ = out.out_valid && !in.out_ready ? waited_cycles_ + 1 : 0;
  if (waited_cycles_ == 1) waiting_row_ = out.out;
  if (out.out_valid && in.out_ready && ++result_row_ == array_.rows) {
    result_row_ = 0;
    ended_.pop_front();
  }
  const bool moves = (in.in_valid && out.in_ready) || takes_preload || out.out_valid;
  quiet_cycles_ = moves || withholds ? 0 : quiet_cycles_ + 1;
  if (quiet_cycles_ > most_quiet_cycles(array_)) throw ArrayError(describe_hang(in));
}

void ProtocolMonitor::reset() {
  open_.clear();
  ended_.clear();
  result_row_ = 0;
  waited_cycles_ = quiet_cycles_ = 0;
  preload_rows_owed_ = 0;
  has_just_been_reset_ = true;
}

std::string ProtocolMonitor::describe_row() const {
  return fmt::format("row {} of tile {}", result_row_, ended_.front().number);
}

std::string ProtocolMonitor::describe_due() const {
  return ended_.empty() ? "no result is due" : describe_row() + " is due";
}

std::string ProtocolMonitor::describe_hang(const ArrayInputs& in) const {
  std::string text = fmt::format("time-out: the array has hung for {} cycles; {}",
                                 most_quiet_cycles(array_), describe_due());
  if (!ended_.empty() && !in.out_ready) text += " (out_valid_o must not wait for out_ready_i)";
  if (!open_.empty()) {
    text +=
        fmt::format("; beat {} of tile {} is not taken", open_.front().beats, open_.front().number);
  } else if (in.in_valid) {
    text += fmt::format("; the first beat of tile {} is not taken", begun_);
  }
  if (preload_rows_owed_ > 0)
    text += fmt::format("; {} preload rows are not taken", preload_rows_owed_);
  return text;
}

}  // namespace systole
