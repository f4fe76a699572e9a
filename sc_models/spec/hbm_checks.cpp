#include <fmt/core.h>

#include <algorithm>

#include "sc_models/base/error.h"
#include "sc_models/spec/device_config.h"

namespace systole {
namespace {

/// A sum of times, with the words that tell a user what it is made of.
struct Delay {
  uint32_t cycles;
  std::string parts;

  bool operator<(const Delay& other) const { return cycles < other.cycles; }
  Delay operator+(const Delay& other) const {
    return {cycles + other.cycles, parts + " + " + other.parts};
  }
};

Delay wait(std::string_view name, uint32_t cycles) {
  return {cycles, fmt::format("{} ({})", name, cycles)};
}

void require_at_least(const Delay& longer, const Delay& shorter) {
  if (longer < shorter) {
    throw InputError(fmt::format("{} must be at least {}", longer.parts, shorter.parts));
  }
}

/// A refresh closes every row. Unless one can be opened and used before the next, nothing finishes.
void require_time_between_refreshes(const HbmSettings& hbm) {
  const Delay close =
      std::max({wait("hbm.tras_cycles", hbm.tras_cycles), wait("hbm.trtp_cycles", hbm.trtp_cycles),
                wait("hbm.cwl_cycles", hbm.cwl_cycles) + wait("hbm.twr_cycles", hbm.twr_cycles)});
  const Delay reopen = std::max(
      {wait("hbm.trfc_ns", hbm.trfc_cycles()) + close + wait("hbm.trp_cycles", hbm.trp_cycles),
       wait("hbm.trc_cycles", hbm.trc_cycles), wait("hbm.tfaw_cycles", hbm.tfaw_cycles),
       wait("hbm.trrd_l_cycles", hbm.trrd_l_cycles)});
  const Delay use = std::max(wait("hbm.trcd_read_cycles", hbm.trcd_read_cycles),
                             wait("hbm.trcd_write_cycles", hbm.trcd_write_cycles));
  // Every bank may take a turn to close, and another to open.
  const Delay needed =
      reopen + use +
      wait("the banks' turns", 2 * hbm.banks() + hbm.activate_cycles + kHbmBurstCycles);
  if (hbm.trefi_cycles() >= needed.cycles) return;
  throw InputError(
      fmt::format("hbm.trefi_ns leaves no time between refreshes: at an hbm.clock_mhz of {} it is "
                  "{} cycles, and {} are needed for {}",
                  hbm.clock_mhz, hbm.trefi_cycles(), needed.cycles, needed.parts));
}

}  // namespace

void require_consistent_hbm(const MemoryConfig& memory) {
  if (!memory.is_hbm()) return;
  const HbmSettings hbm = hbm_in_effect(memory);
  if (hbm.banks() > kHbmMostBanks) {
    throw InputError(fmt::format(
        "hbm.stack_ids x hbm.bank_groups x hbm.banks_per_group must be at most {}, not {}",
        kHbmMostBanks, hbm.banks()));
  }
  const Delay tccd_s = wait("hbm.tccd_s_cycles", hbm.tccd_s_cycles);
  require_at_least(wait("hbm.tccd_l_cycles", hbm.tccd_l_cycles), tccd_s);
  if (hbm.stack_ids > 1) require_at_least(wait("hbm.tccd_r_cycles", hbm.tccd_r_cycles), tccd_s);
  require_at_least(wait("hbm.trrd_l_cycles", hbm.trrd_l_cycles),
                   wait("hbm.trrd_s_cycles", hbm.trrd_s_cycles));
  require_at_least(wait("hbm.twtr_l_cycles", hbm.twtr_l_cycles),
                   wait("hbm.twtr_s_cycles", hbm.twtr_s_cycles));
  require_time_between_refreshes(hbm);
}

}  // namespace systole
