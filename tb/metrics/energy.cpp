#include "tb/metrics/energy.h"

#include <array>
#include <cmath>

#include "sc_models/spec/float_stages.h"
#include "sc_models/spec/memory_traits.h"

namespace systole {
namespace {

constexpr double kUm2InMm2 = 1e6;
constexpr double kKibInMib = 1024;

double times(uint64_t count, double each) { return static_cast<double>(count) * each; }

double mac_pj(const EnergyTable& table, DType dtype) {
  switch (dtype) {
    case DType::int8:
      return table.int8_mac_pj;
    case DType::int4:
      return table.int4_mac_pj;
    case DType::fp16:
      return table.fp16_mac_pj;
    case DType::bf16:
      return table.bf16_mac_pj;
    case DType::tf32:
      return table.tf32_mac_pj;
    case DType::int16:
      return table.int16_mac_pj;
    case DType::fp32:
      return table.fp32_mac_pj;
    default:
      return table.fp8_mac_pj;
  }
}

double sram_pj_per_byte(const EnergyTable& table, uint32_t kib) {
  return table.sram_pj_per_byte + table.sram_wire_pj_per_byte * std::sqrt(kib / kKibInMib);
}

double dram_pj(const Counters& counters, const DeviceConfig& device) {
  const EnergyTable& table = device.energy;
  if (!device.memory.is_hbm()) {
    return times(counters.dram_read_bytes + counters.dram_write_bytes + counters.descriptor_bytes,
                 table.simple_pj_per_byte);
  }
  const double row_kib = traits_of(device.memory).page_bytes / 1024.0;
  return times(counters.dram_bus_bytes, table.dram_pj_per_byte) +
         times(counters.dram_activates, row_kib * table.activate_pj_per_kib) +
         times(counters.dram_refreshes, table.refresh_pj);
}

}  // namespace

double Breakdown::total() const {
  double sum = 0;
  for (const auto& [name, value] : parts) sum += value;
  return sum;
}

Breakdown area_mm2(const DeviceConfig& device) {
  const AreaTable& table = device.area;
  const double cores = device.cores;
  const std::array shares{1.0,
                          table.int8_pe_share,
                          table.fp16_pe_share,
                          table.bf16_pe_share,
                          table.int16_pe_share,
                          table.fp32_pe_share};
  const double pe_um2 = table.pe_um2 * shares.at(static_cast<size_t>(device.array.datapaths)) +
                        table.pe_stage_um2 * (float_stages(device) - 1);
  const double channels = device.memory.is_hbm() || device.l2.kib > 0 ? device.memory.channels : 1;
  const double pes = device.array.enabled ? device.array.rows * device.array.cols : 0;
  const double mma_macs = device.mma.enabled ? device.mma.macs_per_cycle : 0;
  return {{{"array", cores * pes * pe_um2 / kUm2InMm2},
           {"mma", cores * mma_macs * table.mma_mac_um2 / kUm2InMm2},
           {"vector", cores * device.vector.lanes * table.vector_lane_um2 / kUm2InMm2},
           {"sram",
            cores * (device.sram.kib + device.sram.acc_kib) / kKibInMib * table.sram_mm2_per_mib},
           {"l2", device.l2.kib / kKibInMib * table.sram_mm2_per_mib},
           {"control", cores * table.core_mm2},
           {"memory_interface", channels * table.channel_mm2}}};
}

double engine_pj(const Counters& counters, const DeviceConfig& device, DType dtype) {
  return times(counters.macs - counters.vector_macs - counters.pruned_macs,
               mac_pj(device.energy, dtype));
}

Breakdown energy_pj(const Counters& counters, const DeviceConfig& device, double macs_pj) {
  const EnergyTable& table = device.energy;
  const uint64_t l2_bytes = device.l2.kib == 0
                                ? 0
                                : counters.load_bytes + counters.store_bytes +
                                      counters.dram_read_bytes + counters.dram_write_bytes;
  const double static_pj_per_cycle =
      table.static_mw_per_mm2 * area_mm2(device).total() * 1e3 / device.clock_mhz;
  return {{{"macs", macs_pj},
           {"vector", times(counters.vector_operations + counters.scale_operations,
                            table.vector_operation_pj)},
           {"sram", times(counters.engine_bytes + counters.bank_bytes,
                          sram_pj_per_byte(table, device.sram.kib))},
           {"l2", times(l2_bytes, sram_pj_per_byte(table, device.l2.kib))},
           {"dram", dram_pj(counters, device)},
           {"static", times(counters.cycles, static_pj_per_cycle)}}};
}

}  // namespace systole
