#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>

#include "sc_models/spec/hbm_settings.h"

namespace systole {

/// One channel or pseudo-channel, in the terms that its controller works with.
struct HbmConfig {
  HbmSettings hbm;  ///< With the kind's own values filled in. All else follows from it.

  // Banks are numbered by stack ID, then by group.
  uint32_t banks = hbm.banks();
  /// Those of a bank's number that lie within its group.
  uint32_t bank_bits = std::countr_zero(hbm.banks_per_group);
  /// Those of a group's number that lie within its stack ID.
  uint32_t group_bits = std::countr_zero(hbm.bank_groups);

  // Least cycles from one command to another in the same bank.
  uint32_t activate_to_read = hbm.trcd_read_cycles;
  uint32_t activate_to_write = hbm.trcd_write_cycles;
  uint32_t activate_to_precharge = hbm.tras_cycles;
  uint32_t activate_to_activate = hbm.trc_cycles;
  uint32_t precharge_to_activate = hbm.trp_cycles;
  uint32_t read_to_precharge = hbm.trtp_cycles;
  uint32_t write_to_precharge = hbm.cwl_cycles + kHbmBurstCycles + hbm.twr_cycles;

  // Least cycles from one command to another anywhere in the channel.
  uint32_t activate_to_activate_same_group = hbm.trrd_l_cycles;
  uint32_t activate_to_activate_other_group = std::max(hbm.trrd_s_cycles, hbm.activate_cycles);
  /// A one-cycle activate hides no precharge from its cycle's second search, as in DRAMsim3.
  uint32_t activate_to_any_precharge = hbm.activate_cycles > 1 ? hbm.activate_cycles : 0;
  uint32_t four_activate_window = hbm.tfaw_cycles;
  /// Read to read, or write to write.
  uint32_t column_to_column_same_group = hbm.tccd_l_cycles;
  uint32_t column_to_column_other_group = std::max(hbm.tccd_s_cycles, kHbmBurstCycles);
  uint32_t column_to_column_other_stack = hbm.tccd_r_cycles;
  /// The write's data must follow the read's on the bus.
  uint32_t read_to_write =
      std::max(hbm.trtw_cycles + hbm.cwl_cycles, hbm.cl_cycles + kHbmBurstCycles) - hbm.cwl_cycles;
  uint32_t write_to_read_same_group = hbm.cwl_cycles + kHbmBurstCycles + hbm.twtr_l_cycles;
  uint32_t write_to_read_other_group = hbm.cwl_cycles + kHbmBurstCycles + hbm.twtr_s_cycles;
  uint32_t refresh_to_activate = hbm.trfc_cycles();

  // Other times, in cycles.
  uint32_t refresh_interval = hbm.trefi_cycles();
  uint32_t read_to_finish = hbm.cl_cycles + kHbmBurstCycles;
  uint32_t write_to_finish = hbm.cwl_cycles + kHbmBurstCycles;
};

}  // namespace systole
