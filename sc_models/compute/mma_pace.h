#pragma once

#include "sc_models/spec/counters.h"
#include "sc_models/spec/device_config.h"
#include "sc_models/spec/footprint.h"
#include "sc_models/tlm/clock.h"

namespace systole {

/// How fast the MMA unit is fed, at every fidelity: its sustained rate, and its SRAM ports.
class MmaPace {
 public:
  /// Time in small parts of one MAC's issue, since a fragment need not take whole cycles.
  using Slots = unsigned __int128;

  /// Fine enough for mma.efficiency.
  static constexpr uint64_t kSlotsPerMac = 10000;
  static constexpr Slots kFragmentSlots = Slots{fragment::kCost} * kSlotsPerMac;

  /// A MATMUL takes one step of K at a time, and in each step issues all its fragments of sums.
  struct Work {
    uint64_t fragments, steps;
    Cycle pause;  ///< Before it, for what the ports take beyond its issue time.
  };

  MmaPace(const DeviceConfig& device, Counters& counters);

  /// Counts all of a MATMUL but its cycles.
  Work admit(const Matmul& matmul);

  Slots slots(Cycle cycles) const { return cycles * rate_; }
  Cycle whole_cycles(Slots time) const { return static_cast<Cycle>(time / rate_); }
  Cycle begun_cycles(Slots time) const { return whole_cycles(time + rate_ - 1); }

 private:
  Cycle pause_for_ports(const Matmul& matmul, Slots issue_time);

  Slots rate_;
  uint32_t port_bytes_per_cycle_;
  Counters& counters_;
};

}  // namespace systole
