#include "sc_models/compute/mma_timing.h"

#include <algorithm>

namespace systole {

MmaTiming::MmaTiming(const DeviceConfig& device, Counters& counters)
    : pace_(device, counters), pipeline_cycles_(device.mma.pipeline_cycles), counters_(counters) {}

Cycle MmaTiming::schedule(const Matmul& matmul, Cycle now) {
  const auto [fragments, steps, pause] = pace_.admit(matmul);
  const Slots step_issue = MmaPace::kFragmentSlots * fragments;
  const Slots step = std::max(step_issue, pace_.slots(pipeline_cycles_));
  const Slots offered = std::max(issued_, pace_.slots(now));
  while (!in_flight_.empty() &&
         in_flight_.front().issued + pace_.slots(pipeline_cycles_) <= offered) {
    in_flight_.pop_front();
  }
  const Slots last_step =
      std::max(offered, sums_ready(matmul)) + pace_.slots(pause) + (steps - 1) * step;
  issued_ = last_step + step_issue;
  in_flight_.push_back({matmul, last_step, issued_});

  // Its cycles begin where the previous MATMUL's issue ended, and replace that one's tail.
  const Cycle begin = pace_.begun_cycles(offered);
  const Cycle waits = pace_.whole_cycles(issued_ - offered - steps * step_issue);
  counters_.compute_cycles -= done_at_ - std::min(done_at_, begin);
  done_at_ = pace_.begun_cycles(issued_) + pipeline_cycles_;
  counters_.compute_cycles += done_at_ - begin - waits;
  counters_.stall_sram += pause;
  counters_.stall_drain += waits - pause;
  return done_at_;
}

Cycle MmaTiming::schedule_fragment(Cycle now) {
  counters_.macs += fragment::kCost;
  issued_ = std::max(issued_, pace_.slots(now)) + MmaPace::kFragmentSlots;
  free_at_ = pace_.whole_cycles(issued_);
  return pace_.begun_cycles(issued_) + pipeline_cycles_;
}

Cycle MmaTiming::starved_cycles(Cycle from, Cycle to) const {
  from = std::max(from, pace_.begun_cycles(issued_));
  to = std::min(to, done_at_);
  return to - std::min(from, to);
}

MmaTiming::Slots MmaTiming::sums_ready(const Matmul& matmul) const {
  const Extent sums = footprint_of(matmul).written;
  const auto writer = std::find_if(
      in_flight_.rbegin(), in_flight_.rend(),
      [&](const InFlight& other) { return footprint_of(other.matmul).written.overlaps(sums); });
  if (matmul.start == Start::zero || writer == in_flight_.rend()) return 0;
  return (has_same_sums(matmul, writer->matmul) ? writer->last_step : writer->issued) +
         pace_.slots(pipeline_cycles_);
}

}  // namespace systole
