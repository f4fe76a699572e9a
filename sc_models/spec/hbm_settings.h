#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace systole {

inline constexpr uint32_t kHbmBurstCycles = 2;
inline constexpr uint32_t kHbmMostBanks = 64;  ///< In a pseudo-channel.

/// The `hbm.*` settings, for one pseudo-channel where the kind has them. Meanings and each kind's
/// values are in hbm_settings.cpp. 0, or an empty map, stands for the kind's own value.
struct HbmSettings {
  uint32_t clock_mhz;

  uint32_t stack_ids, bank_groups, banks_per_group, rows, page_bytes;
  uint32_t interleave_bytes;
  std::string address_map;

  uint32_t cl_cycles, cwl_cycles;
  uint32_t trcd_read_cycles, trcd_write_cycles;
  uint32_t trp_cycles, tras_cycles, trc_cycles, twr_cycles, trtp_cycles;
  uint32_t tccd_s_cycles, tccd_l_cycles, tccd_r_cycles;
  uint32_t trrd_s_cycles, trrd_l_cycles, tfaw_cycles;
  uint32_t twtr_s_cycles, twtr_l_cycles, trtw_cycles;
  uint32_t activate_cycles;
  uint32_t trfc_ns, trefi_ns;

  uint32_t read_queue_depth, write_buffer_depth, bank_queue_depth;
  uint32_t drain_threshold, row_hit_limit;

  uint32_t banks() const { return stack_ids * bank_groups * banks_per_group; }
  // A least time rounds up, and a greatest time down.
  uint32_t trfc_cycles() const {
    return static_cast<uint32_t>((uint64_t{trfc_ns} * clock_mhz + 999) / 1000);
  }
  uint32_t trefi_cycles() const {
    return static_cast<uint32_t>(uint64_t{trefi_ns} * clock_mhz / 1000);
  }
};

/// The parts of an address within a channel.
enum class HbmField : uint8_t { row, stack, group, bank, column, pc };
/// From the highest bits to the lowest.
using HbmFieldOrder = std::array<HbmField, 6>;

/// Nothing unless `text` names every field once, in lower case, with hyphens between.
std::optional<HbmFieldOrder> parse_address_map(std::string_view text);

struct MemoryConfig;

/// The settings of an HBM memory, with the kind's own values filled in.
HbmSettings hbm_in_effect(const MemoryConfig& memory);

/// Throws InputError, naming the settings, if the HBM's do not fit together. A memory that passes
/// finishes every request. Each setting must be within its own range.
void require_consistent_hbm(const MemoryConfig& memory);

}  // namespace systole
