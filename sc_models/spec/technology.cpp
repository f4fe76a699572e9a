#include "sc_models/spec/setting_builders.h"

namespace systole::setting_builders {

/// A 7 nm process. docs/reference/energy.md names the sources in full.
std::vector<Setting> declare_technology() {
  const auto entry = [](std::string_view key, auto field, std::string_view value,
                        std::string_view help) { return real(key, field, value, 0, 1e9, help); };
  return {
      entry("energy.int8_mac_pj", SYSTOLE_FIELD(energy.int8_mac_pj), "0.1",
            "An INT8 product and an INT32 add (Jouppi et al.)."),
      entry("energy.fp16_mac_pj", SYSTOLE_FIELD(energy.fp16_mac_pj), "0.72",
            "An FP16 product and an FP32 add (Jouppi et al.)."),
      entry("energy.bf16_mac_pj", SYSTOLE_FIELD(energy.bf16_mac_pj), "0.59",
            "A BF16 product and an FP32 add (Jouppi et al.)."),
      entry("energy.int4_mac_pj", SYSTOLE_FIELD(energy.int4_mac_pj), "0.05",
            "Assumed: half of INT8."),
      entry("energy.fp8_mac_pj", SYSTOLE_FIELD(energy.fp8_mac_pj), "0.3", "Assumed: half of BF16."),
      entry("energy.tf32_mac_pj", SYSTOLE_FIELD(energy.tf32_mac_pj), "0.72",
            "Assumed: as FP16, whose significand it has."),
      entry("energy.int16_mac_pj", SYSTOLE_FIELD(energy.int16_mac_pj), "0.31",
            "Assumed: four INT8 products and an INT32 add."),
      entry("energy.fp32_mac_pj", SYSTOLE_FIELD(energy.fp32_mac_pj), "1.69",
            "An FP32 product and an FP32 add (Jouppi et al.)."),
      entry("energy.vector_operation_pj", SYSTOLE_FIELD(energy.vector_operation_pj), "0.85",
            "A lane's cycle: the mean of an FP32 add and product (Jouppi et al.)."),
      entry(
          "energy.sram_pj_per_byte", SYSTOLE_FIELD(energy.sram_pj_per_byte), "0.88",
          "Of an SRAM or L2 of any size. With the next, a fit to the three sizes of Jouppi et al."),
      entry("energy.sram_wire_pj_per_byte", SYSTOLE_FIELD(energy.sram_wire_pj_per_byte), "0.87",
            "Added at 1 MiB; it grows with the square root of the size."),
      entry("energy.dram_pj_per_byte", SYSTOLE_FIELD(energy.dram_pj_per_byte), "22.1",
            "On an HBM's bus, without activation (O'Connor et al.)."),
      entry("energy.activate_pj_per_kib", SYSTOLE_FIELD(energy.activate_pj_per_kib), "909",
            "Of an HBM row that is opened (O'Connor et al.)."),
      entry("energy.refresh_pj", SYSTOLE_FIELD(energy.refresh_pj), "60840",
            "One refresh of an HBM channel (DRAMsim3)."),
      entry("energy.simple_pj_per_byte", SYSTOLE_FIELD(energy.simple_pj_per_byte), "31.8",
            "Of `simple` and `ideal` memory, in all: HBM2's (O'Connor et al.)."),
      entry("energy.static_mw_per_mm2", SYSTOLE_FIELD(energy.static_mw_per_mm2), "50",
            "Assumed: leakage and clocks, busy or not."),
      entry("area.pe_um2", SYSTOLE_FIELD(area.pe_um2), "414",
            "A PE with the RTL's three datapaths and one stage, and its share of a large array's "
            "skew and result FIFO. Synthesised on ASAP7."),
      entry("area.pe_stage_um2", SYSTOLE_FIELD(area.pe_stage_um2), "29",
            "Added for each float stage after the first. Synthesised likewise."),
      entry("area.int8_pe_share", SYSTOLE_FIELD(area.int8_pe_share), "0.34",
            "Of `area.pe_um2`, a PE for INT8 alone. Synthesised likewise."),
      entry("area.fp16_pe_share", SYSTOLE_FIELD(area.fp16_pe_share), "0.81", "Likewise for FP16."),
      entry("area.bf16_pe_share", SYSTOLE_FIELD(area.bf16_pe_share), "0.8", "Likewise for BF16."),
      entry("area.int16_pe_share", SYSTOLE_FIELD(area.int16_pe_share), "0.67",
            "Assumed: twice INT8's, with four times its multiplier and the same adder."),
      entry("area.fp32_pe_share", SYSTOLE_FIELD(area.fp32_pe_share), "1.62",
            "Assumed: twice FP16's, with a multiplier and an adder about twice as wide."),
      entry("area.mma_mac_um2", SYSTOLE_FIELD(area.mma_mac_um2), "496",
            "For each of `mma.macs_per_cycle`, in the default profile and pipeline. Synthesised "
            "likewise."),
      entry("area.vector_lane_um2", SYSTOLE_FIELD(area.vector_lane_um2), "2000",
            "Assumed: about four PEs."),
      entry("area.sram_mm2_per_mib", SYSTOLE_FIELD(area.sram_mm2_per_mib), "0.875",
            "Of SRAM, accumulators and L2. Estimated from the floor plan of TPUv4i."),
      entry("area.core_mm2", SYSTOLE_FIELD(area.core_mm2), "0.1",
            "Assumed: a core's DMA and command processor."),
      entry("area.channel_mm2", SYSTOLE_FIELD(area.channel_mm2), "1.25",
            "Assumed: controller and PHY, for each of `memory.channels`."),
      real("timing.gate_delay", SYSTOLE_FIELD(gate_delay), "1", 0.01, 1000,
           "Of your cells, as a multiple of ASAP7's. It decides the float stages that a clock "
           "needs."),
  };
}

}  // namespace systole::setting_builders
