#pragma once

#include <cstdint>

// The technology table. technology.cpp declares each entry as a setting, with its source.
namespace systole {

/// The operand types that an array is built for. `all` has the area of the RTL, which has three.
enum class Datapaths : uint8_t { all, int8, fp16, bf16, int16, fp32 };

struct EnergyTable {
  double int8_mac_pj, fp16_mac_pj, bf16_mac_pj, int4_mac_pj, fp8_mac_pj, tf32_mac_pj;
  double int16_mac_pj, fp32_mac_pj;
  double vector_operation_pj;
  double sram_pj_per_byte, sram_wire_pj_per_byte;
  double dram_pj_per_byte, activate_pj_per_kib, refresh_pj, simple_pj_per_byte;
  double static_mw_per_mm2;
};

struct AreaTable {
  double pe_um2, pe_stage_um2;
  double int8_pe_share, fp16_pe_share, bf16_pe_share, int16_pe_share, fp32_pe_share;
  double mma_mac_um2, vector_lane_um2;
  double sram_mm2_per_mib, core_mm2, channel_mm2;
};

}  // namespace systole
