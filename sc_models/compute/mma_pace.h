#pragma once

#include "sc_models/spec/counters.h"
#include "sc_models/spec/device_config.h"
#include "sc_models/spec/footprint.h"
#include "sc_models/spec/mma_feed.h"
#include "sc_models/tlm/clock.h"

namespace systole {

/// How fast the MMA unit is fed, at every fidelity: its sustained rate, its sequencer and its
/// SRAM ports.
class MmaPace {
 public:
  /// Time in small parts of one MAC's issue, since a fragment need not take whole cycles.
  using Slots = unsigned __int128;

  /// Fine enough for mma.efficiency.
  static constexpr uint64_t kSlotsPerMac = 10000;
  static constexpr Slots kFragmentSlots = Slots{fragment::kCost} * kSlotsPerMac;

  /// What a MATMUL's first step waits for.
  enum class Awaits : uint8_t {
    nothing,
    last_step,    ///< It goes on from the very same sums as the one before, fragment by fragment.
    the_last,     ///< The one before to finish.
    all_but_last  ///< The one before that.
  };

  /// A MATMUL takes one step of K at a time, and in each step issues all its fragments of sums.
  struct Work {
    uint64_t fragments, steps;
    Slots gap;    ///< Before each step, for the time in which its fragments wait for rows.
    Cycle pause;  ///< Before it, for what narrow ports take beyond its steps' time.
    Awaits awaits;
  };

  MmaPace(const DeviceConfig& device, Counters& counters);

  /// Counts all of a MATMUL but its cycles.
  Work admit(const Matmul& matmul);
  /// When the next MATMUL's first step could begin, but for its sums. Call it once for each, in
  /// order, with the time at which the one before has issued all.
  Slots fill(Cycle arrival, Slots issued);
  /// The same for one that waits for another to finish.
  Slots filled_after(Cycle finish) const { return slots(finish + feed_.fill_cycles()); }
  /// Counts what a MATMUL has `waited` in all, of which `filling` was for fill(), and returns that.
  Cycle count_stalls(const Work& work, Slots filling, Slots waited);
  Cycle write_back_cycles() const { return feed_.write_back_cycles(); }

  Slots slots(Cycle cycles) const { return cycles * rate_; }
  Cycle whole_cycles(Slots time) const { return static_cast<Cycle>(time / rate_); }
  Cycle begun_cycles(Slots time) const { return whole_cycles(time + rate_ - 1); }

 private:
  Awaits awaited_by(const Matmul& matmul) const;
  Cycle pause_for_ports(const Matmul& matmul, Slots issue_time);

  MmaFeed feed_;
  Slots rate_;
  uint32_t port_bytes_per_cycle_;
  Counters& counters_;
  Matmul last_;
  Slots takes_at_ = 0;  ///< When the sequencer is free to set up another.
};

}  // namespace systole
