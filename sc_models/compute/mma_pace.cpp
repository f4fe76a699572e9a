#include "sc_models/compute/mma_pace.h"

#include <algorithm>
#include <cmath>
#include <tuple>

#include "sc_models/base/arithmetic.h"
#include "sc_models/spec/core_timing.h"

namespace systole {

MmaPace::MmaPace(const DeviceConfig& device, Counters& counters)
    : feed_(device.mma.macs_per_cycle),
      rate_(Slots{device.mma.macs_per_cycle} * std::llround(device.mma.efficiency * kSlotsPerMac)),
      port_bytes_per_cycle_(device.sram.engine_bytes_per_cycle),
      counters_(counters) {}

MmaPace::Work MmaPace::admit(const Matmul& matmul) {
  const uint64_t fragments = MmaFeed::fragments(matmul);
  const uint64_t steps = ceil_div(matmul.k, fragment::depth(matmul.dtype, matmul.is_sparse));
  const uint64_t outputs = uint64_t{matmul.groups} * matmul.m * matmul.n;
  counters_.macs += outputs * matmul.k;
  if (matmul.is_sparse) counters_.pruned_macs += outputs * sparse::pruned_count(matmul.k);
  if (matmul.start != Start::partial_sums) {
    counters_.mapped_pes += outputs;
    counters_.offered_pes += fragments * fragment::kRows * fragment::kCols;
  }
  const Slots step = Slots{feed_.step_macs(matmul)} * kSlotsPerMac;
  const Work work{fragments, steps, step - kFragmentSlots * fragments,
                  pause_for_ports(matmul, step * steps), awaited_by(matmul)};
  last_ = matmul;
  return work;
}

MmaPace::Slots MmaPace::fill(Cycle arrival, Slots issued) {
  const Slots fill_time = slots(feed_.fill_cycles());
  const Slots set_up = std::max(slots(arrival), takes_at_) + slots(kMmaSetupCycles);
  const Slots filled = std::max(issued, set_up + fill_time);
  takes_at_ = filled - fill_time;
  return filled;
}

Cycle MmaPace::count_stalls(const Work& work, Slots filling, Slots waited) {
  const Cycle stalls = whole_cycles(waited);
  const Cycle for_sram = whole_cycles(filling + work.gap * work.steps) + work.pause;
  counters_.stall_sram += for_sram;
  counters_.stall_drain += stalls - for_sram;
  return stalls;
}

/// The sequencer compares a MATMUL's sums with those of the one before, and of no other.
MmaPace::Awaits MmaPace::awaited_by(const Matmul& matmul) const {
  if (matmul.start == Start::zero) return Awaits::nothing;
  const auto walk_of = [](const Matmul& one) {
    return std::tuple(one.sums, one.groups, one.m, one.n, one.swap, one.dtype, MmaFeed::turns(one));
  };
  if (walk_of(matmul) == walk_of(last_)) return Awaits::last_step;
  return footprint_of(matmul).written.overlaps(footprint_of(last_).written) ? Awaits::the_last
                                                                            : Awaits::all_but_last;
}

/// Each operand is read once, and each sum written once and read once if it is preloaded.
Cycle MmaPace::pause_for_ports(const Matmul& matmul, Slots issue_time) {
  const Footprint use = footprint_of(matmul);
  const uint64_t bytes = use.read[0].bytes + use.read[1].bytes + use.read[2].bytes +
                         use.written.bytes * (matmul.start == Start::zero ? 1 : 2);
  counters_.engine_bytes += bytes;
  if (port_bytes_per_cycle_ == 0) return 0;
  const Cycle port_cycles = ceil_div(bytes, port_bytes_per_cycle_);
  counters_.engine_port_cycles += port_cycles;
  return port_cycles - std::min(port_cycles, whole_cycles(issue_time));
}

}  // namespace systole
