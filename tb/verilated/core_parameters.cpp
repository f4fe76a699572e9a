#include "tb/verilated/core_parameters.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <map>

#include "sc_models/base/arithmetic.h"
#include "sc_models/base/error.h"
#include "sc_models/base/text.h"
#include "sc_models/spec/capabilities.h"
#include "sc_models/spec/descriptors.h"
#include "sc_models/spec/mma_feed.h"
#include "sc_models/spec/settings.h"

namespace systole {
namespace {

constexpr uint32_t kNarrowestBusBytes = 8;
constexpr uint32_t kWidestBusBytes = 128;  ///< AXI's.
constexpr uint32_t kMostBanks = 1024;      ///< That `sram.banks` allows.
/// The RTL counts a RAM's bits in an `int`.
constexpr uint64_t kMostCoreRamKib = 128 * kKiB;

std::map<std::string, size_t> core_port_bits(size_t bus_bytes) {
  std::map<std::string, size_t> bits;
  const auto add = [&](size_t width, std::initializer_list<std::string> names) {
    for (const std::string& name : names) bits[name] = width;
  };
  add(1, {"clk_i", "rst_ni", "irq_o"});
  add(64 * kCapabilityFields.size(), {"capabilities_i"});
  add(64, {"launch_cycles_i"});

  for (const std::string channel : {"aw", "w", "ar"}) {
    add(1, {"s_axil_" + channel + "valid_i", "s_axil_" + channel + "ready_o"});
    add(1, {"m_axi_" + channel + "valid_o", "m_axi_" + channel + "ready_i"});
  }
  for (const std::string channel : {"b", "r"}) {
    add(1, {"s_axil_" + channel + "valid_o", "s_axil_" + channel + "ready_i"});
    add(1, {"m_axi_" + channel + "valid_i", "m_axi_" + channel + "ready_o"});
    add(1, {"m_axi_" + channel + "id_i"});
    add(2, {"s_axil_" + channel + "resp_o", "m_axi_" + channel + "resp_i"});
  }
  for (const std::string channel : {"m_axi_aw", "m_axi_ar"}) {
    for (const auto& [field, width] : {std::pair("id_o", 1U),
                                       {"addr_o", 64},
                                       {"len_o", 8},
                                       {"size_o", 3},
                                       {"burst_o", 2},
                                       {"user_o", 16}}) {
      add(width, {channel + field});
    }
  }
  add(13, {"s_axil_awaddr_i", "s_axil_araddr_i"});
  add(64, {"s_axil_wdata_i", "s_axil_rdata_o"});
  add(8, {"s_axil_wstrb_i"});
  add(1, {"m_axi_wlast_o", "m_axi_rlast_i"});
  add(bus_bytes, {"m_axi_wstrb_o", "vector_write_mask_i"});
  add(8 * bus_bytes,
      {"m_axi_wdata_o", "m_axi_rdata_i", "vector_read_data_o", "vector_write_data_i"});

  add(1, {"vector_valid_o", "vector_ready_i", "vector_done_i", "vector_pauses_i", "vector_read_i",
          "vector_write_i"});
  add(8 * kDescriptorBytes, {"vector_command_o"});
  add(64 * kCounterFields.size(), {"vector_counts_i"});
  add(32, {"vector_read_address_i", "vector_write_address_i"});
  add(4, {"vector_fault_i", "refusal_i"});
  add(1, {"has_work_o", "begin_i", "barrier_o", "barrier_last_o", "barrier_within_layer_o",
          "pass_i", "awaits_stores_i", "stopping_o", "stop_i", "quiet_o", "abandon_i"});
  return bits;
}

/// The most bytes that an engine reads or writes at once.
uint32_t window_bytes(const RtlParameters& array) {
  return static_cast<uint32_t>(kSumBytes) * std::max(array.rows, array.cols);
}
uint32_t window_bytes(const MmaParameters& unit) {
  return static_cast<uint32_t>(kSumBytes) * MmaFeed(unit.macs_per_cycle()).panel_cols();
}

void require_buildable(const DeviceConfig& device, const CoreParameters& core) {
  const auto require = [&](bool holds, std::string_view key, const std::string& wanted) {
    if (holds) return;
    throw InputError(fmt::format(
        "the RTL core cannot be built with {}={}; make it {}, or run at the tile fidelity", key,
        setting_text(device, key), wanted));
  };
  const auto require_power = [&](uint32_t value, std::string_view key, uint32_t least) {
    require(std::has_single_bit(value) && value >= least, key,
            fmt::format("a power of two from {} up", least));
  };
  const SramConfig& sram = device.sram;
  const DmaConfig& dma = device.dma;
  const bool has_array = std::holds_alternative<RtlParameters>(core.engine);

  require(!has_array || device.array.enabled, "array.enabled", "true");
  require(!has_array || device.array.dataflow == Dataflow::os, "array.dataflow", "os");
  require(!device.mapper_swap || (has_array && device.array.rows == device.array.cols),
          "mapper.swap", has_array ? "false, since the array is not square" : "false");
  require(has_array || device.mma.efficiency == 1, "mma.efficiency", "1");
  require(has_array || std::get<MmaParameters>(core.engine).shape.ways == 1, "mma.macs_per_cycle",
          fmt::format("a power of two up to {}", fragment::kCost));
  require(sram.engine_bytes_per_cycle == 0 ||
              (has_array && std::has_single_bit(sram.engine_bytes_per_cycle)),
          "sram.engine_bytes_per_cycle", has_array ? "0 or a power of two" : "0");
  require(std::has_single_bit(dma.bytes_per_cycle) && dma.bytes_per_cycle >= kNarrowestBusBytes &&
              dma.bytes_per_cycle <= kWidestBusBytes,
          "dma.bytes_per_cycle",
          fmt::format("a power of two from {} to {}", kNarrowestBusBytes, kWidestBusBytes));
  require_power(dma.burst_bytes, "dma.burst_bytes", kDescriptorBytes);

  // A port reaches half the banks, and the vector unit's is as wide as the bus.
  const uint32_t window =
      std::max(dma.bytes_per_cycle,
               std::visit([](auto& engine) { return window_bytes(engine); }, core.engine));
  const uint32_t least_row_bytes = 2 * std::bit_ceil(window);
  require_power(sram.bank_bytes_per_cycle, "sram.bank_bytes_per_cycle",
                std::max(least_row_bytes / kMostBanks, 1U));
  require_power(sram.banks, "sram.banks",
                std::max(least_row_bytes / sram.bank_bytes_per_cycle, 2U));

  const uint64_t row_bytes = uint64_t{sram.banks} * sram.bank_bytes_per_cycle;
  require(sram.acc_kib == 0 || sram.kib * kKiB % row_bytes == 0, "sram.kib",
          fmt::format("whole rows of the banks, a multiple of {}, since there is an acc.kib",
                      row_bytes / kKiB));
  require(sram.kib <= kMostCoreRamKib, "sram.kib", fmt::format("at most {}", kMostCoreRamKib));
  require(sram.acc_kib <= kMostCoreRamKib, "acc.kib", fmt::format("at most {}", kMostCoreRamKib));
}

}  // namespace

std::string CoreParameters::name() const {
  return fmt::format("{}-{}k-{}b", std::visit([](auto& held) { return held.name(); }, engine),
                     sram.kib, dma.bytes_per_cycle);
}

std::vector<std::pair<std::string, uint32_t>> CoreParameters::values() const {
  auto values = std::visit([](auto& held) { return held.values(); }, engine);
  if (std::holds_alternative<MmaParameters>(engine)) {
    std::erase(values, std::pair<std::string, uint32_t>("Ways", 1));
    for (auto& [name, value] : values) name.insert(0, "Mma");
    values.emplace_back("HasMma", 1);
  } else {
    values.emplace_back("Overlap", overlap);
    if (sram.engine_bytes_per_cycle > 0)
      values.emplace_back("EngineBytesPerCycle", sram.engine_bytes_per_cycle);
  }
  values.insert(values.end(), {{"SramBytes", sram.kib * kKiB},
                               {"AccBytes", sram.acc_kib * kKiB},
                               {"Banks", sram.banks},
                               {"WordBytes", sram.bank_bytes_per_cycle},
                               {"BusBytes", dma.bytes_per_cycle},
                               {"BurstBytes", dma.burst_bytes},
                               {"BurstsInFlight", dma.bursts_in_flight},
                               {"QueueDepth", queue_depth},
                               {"HasL2", has_l2}});
  return values;
}

RtlTop CoreParameters::top() const {
  const RtlTop inner = std::visit([](auto& held) { return held.top(); }, engine);
  // Loops over lanes and words stay loops, so a build is much the same size at any width. As for
  // the MMA unit, a counter for each bit of the datapaths would take minutes to build.
  return {.module = kModule,
          .name = name(),
          .parameters = values(),
          .port_bits = core_port_bits(dma.bytes_per_cycle),
          .traced_bits = std::max(inner.traced_bits, 8 * kDescriptorBytes),
          .toggled_bits = 64,
          .multipliers = inner.multipliers,
          .verilator_flags = {"--unroll-stmts", "1", "--expand-limit", "4"},
          .is_savable = true};
}

CoreParameters core_parameters(const DeviceConfig& device, Unit unit) {
  CoreParameters core{.overlap = device.array.overlap,
                      .sram = device.sram,
                      .dma = device.dma,
                      .queue_depth = device.queue_depth,
                      .has_l2 = device.l2.kib > 0};
  if (unit == Unit::mma) {
    core.engine = mma_parameters(device);
  } else {
    core.engine = rtl_parameters(device);
  }
  require_buildable(device, core);
  return core;
}

void require_core_in(const RtlSources& sources) {
  if (sources.has_module(CoreParameters::kModule)) return;
  throw InputError(fmt::format(
      "the RTL in {} has no module {}; name a copy of all of rtl/, or use --fidelity rtl",
      in_quotes(sources.folder), CoreParameters::kModule));
}

}  // namespace systole
