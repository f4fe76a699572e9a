#include "sc_models/compute/mma_pace.h"

#include <algorithm>
#include <cmath>

#include "sc_models/base/arithmetic.h"

namespace systole {

MmaPace::MmaPace(const DeviceConfig& device, Counters& counters)
    : rate_(Slots{device.mma.macs_per_cycle} * std::llround(device.mma.efficiency * kSlotsPerMac)),
      port_bytes_per_cycle_(device.sram.engine_bytes_per_cycle),
      counters_(counters) {}

MmaPace::Work MmaPace::admit(const Matmul& matmul) {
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
  return {fragments, steps, pause_for_ports(matmul, kFragmentSlots * fragments * steps)};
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
