#include "tb/cosim/traffic.h"

namespace systole {

Staller::Staller(const Stalls& stalls, Random& random)
    : stalls_(stalls),
      random_(random),
      transfers_left_(random.between(1, stalls.most_transfers_apart)) {}

void Staller::clock(bool transfers) {
  if (cycles_left_ > 0) --cycles_left_;
  if (!transfers || long_stalls_ == stalls_.long_cycles.size() || --transfers_left_ > 0) return;
  cycles_left_ = stalls_.long_cycles[long_stalls_++];
  transfers_left_ = random_.between(1, stalls_.most_transfers_apart);
}

ResultSink::ResultSink(const Traffic& traffic, uint32_t span_cycles, Random& random)
    : readiness_(traffic.readiness),
      span_cycles_(span_cycles),
      random_(random),
      staller_(traffic.results, random) {}

bool ResultSink::is_ready() {
  if (readiness_ == ReadyPolicy::after_valid && !result_waits_) return false;
  if (readiness_ == ReadyPolicy::when_blocked && rows_to_take_ == 0) return false;
  return !staller_.stalls();
}

void ResultSink::clock(const ArrayInputs& in, const ArrayOutputs& out) {
  if (out.out_valid) staller_.clock(in.out_ready);
  if (out.out_valid && in.out_ready && rows_to_take_ > 0) --rows_to_take_;
  result_waits_ = out.out_valid && !in.out_ready;
  blocked_cycles_ = result_waits_ && !(in.in_valid && out.in_ready) ? blocked_cycles_ + 1 : 0;
  if (blocked_cycles_ == 2 * span_cycles_ + 16)
    rows_to_take_ = random_.between(1, random_.among({1U, span_cycles_, 4 * span_cycles_}));
}

ResetSource::ResetSource(const Traffic& traffic, Random& random)
    : within_cycles_(traffic.reset_within_cycles),
      random_(random),
      wait_left_(random.between(0, within_cycles_)) {}

bool ResetSource::resets(bool work_remains) {
  if (reset_left_ == 0) {
    if (within_cycles_ == 0 || !work_remains || tiles_left_ > 0 || wait_left_-- > 0) return false;
    reset_left_ = random_.one_in(4) ? random_.between(2, 2 + within_cycles_ / 2) : 1;
    tiles_left_ = random_.one_in(8) ? 0 : random_.between(1, 2);
    wait_left_ = random_.between(0, within_cycles_);
  }
  --reset_left_;
  return true;
}

}  // namespace systole
