#include "sc_models/compute/mma_timing.h"

#include <algorithm>
#include <cmath>

#include "sc_models/base/arithmetic.h"

namespace systole {
namespace {

/// Fine enough for mma.efficiency.
constexpr uint64_t kSlotsPerMac = 10000;

}  // namespace

MmaTiming::MmaTiming(const DeviceConfig& device, Counters& counters)
    : rate_(Slots{device.mma.macs_per_cycle} * std::llround(device.mma.efficiency * kSlotsPerMac)),
      pipeline_cycles_(device.mma.pipeline_cycles),
      port_bytes_per_cycle_(device.sram.engine_bytes_per_cycle),
      counters_(counters) {}

Cycle MmaTiming::schedule(const Matmul& matmul, Cycle now) {
  const uint64_t fragments = matmul.groups *
                             ceil_div(matmul.swap ? matmul.n : matmul.m, fragment::kRows) *
                             ceil_div(matmul.swap ? matmul.m : matmul.n, fragment::kCols);
  const uint64_t steps = ceil_div(matmul.k, fragment::depth(matmul.dtype, matmul.is_sparse));
  const uint64_t outputs = uint64_t{matmul.groups} * matmul.m * matmul.n;
  counters_.macs += outputs * matmul.k;
  if (matmul.is_sparse) counters_.pruned_macs += outputs * sparse::pruned_count(matmul.k);
  if (matmul.start != Start::partial_sums) {
    counters_.mapped_pes += outputs;
    counters_.offered_pes += fragments * fragment::kRows * fragment::kCols;
  }

  const Slots step_issue = Slots{fragments} * fragment::kCost * kSlotsPerMac;
  const Slots step = std::max(step_issue, pipeline_cycles_ * rate_);
  const Slots offered = std::max(issued_, now * rate_);
  const Cycle pause = pause_for_ports(matmul, steps * step_issue);
  while (!in_flight_.empty() && in_flight_.front().issued + pipeline_cycles_ * rate_ <= offered) {
    in_flight_.pop_front();
  }
  const Slots last_step =
      std::max(offered, sums_ready(matmul)) + pause * rate_ + (steps - 1) * step;
  issued_ = last_step + step_issue;
  in_flight_.push_back({matmul, last_step, issued_});

  // Its cycles begin where the previous MATMUL's issue ended, and replace that one's tail.
  const Cycle begin = cycles(offered);
  const auto waits = static_cast<Cycle>((issued_ - offered - steps * step_issue) / rate_);
  counters_.compute_cycles -= done_at_ - std::min(done_at_, begin);
  done_at_ = cycles(issued_) + pipeline_cycles_;
  counters_.compute_cycles += done_at_ - begin - waits;
  counters_.stall_sram += pause;
  counters_.stall_drain += waits - pause;
  return done_at_;
}

Cycle MmaTiming::schedule_fragment(Cycle now) {
  counters_.macs += fragment::kCost;
  issued_ = std::max(issued_, now * rate_) + Slots{fragment::kCost} * kSlotsPerMac;
  free_at_ = static_cast<Cycle>(issued_ / rate_);
  return cycles(issued_) + pipeline_cycles_;
}

Cycle MmaTiming::starved_cycles(Cycle from, Cycle to) const {
  from = std::max(from, cycles(issued_));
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
         pipeline_cycles_ * rate_;
}

/// Each operand is read once, and each sum written once and read once if it is preloaded.
Cycle MmaTiming::pause_for_ports(const Matmul& matmul, Slots issue_time) {
  const Footprint use = footprint_of(matmul);
  const uint64_t bytes = use.read[0].bytes + use.read[1].bytes + use.read[2].bytes +
                         use.written.bytes * (matmul.start == Start::zero ? 1 : 2);
  counters_.engine_bytes += bytes;
  if (port_bytes_per_cycle_ == 0) return 0;
  const Cycle port_cycles = ceil_div(bytes, port_bytes_per_cycle_);
  counters_.engine_port_cycles += port_cycles;
  return port_cycles - std::min(port_cycles, static_cast<Cycle>(issue_time / rate_));
}

}  // namespace systole
