#include "sc_models/spec/hbm_settings.h"

#include "sc_models/base/split.h"
#include "sc_models/spec/setting_builders.h"

namespace systole {
namespace {

using S = HbmSettings;

struct Range {
  uint32_t least;
  uint32_t most;
  bool power_of_two = false;
};

constexpr Range kCycles{1, 1000};
constexpr Range kRequests{1, 1024};

struct Number {
  std::string_view key;
  uint32_t HbmSettings::*member;
  std::array<uint32_t, kHbmKinds.size()> own;
  Range range;
  std::string_view help;
};

// hbm2 is DRAMsim3's HBM2_8Gb_x128, whose controller all three kinds have. hbm2-pc and hbm3 are
// Ramulator 2.1's HBM2_4Gb at 2.0 Gb/s and HBM3_16Gb_8hi at 6.4 Gb/s.
// clang-format off
constexpr auto kNumbers = std::to_array<Number>({
    {"hbm.clock_mhz", &S::clock_mhz, {1000, 1000, 1600}, {1, 10'000},
     "The command clock. A burst lasts two cycles."},
    {"hbm.stack_ids", &S::stack_ids, {1, 1, 2}, {1, 4, true},
     "Sets of dies that share a data bus, each with its own banks."},
    {"hbm.bank_groups", &S::bank_groups, {4, 4, 4}, {1, 16, true}, "In each stack ID."},
    {"hbm.banks_per_group", &S::banks_per_group, {4, 4, 4}, {1, 16, true},
     "There can be 64 banks in all."},
    {"hbm.rows", &S::rows, {32768, 32768, 16384}, {4096, 65536, true}, "In each bank."},
    {"hbm.page_bytes", &S::page_bytes, {2048, 1024, 1024}, {512, 16384, true}, "Size of a row."},
    {"hbm.interleave_bytes", &S::interleave_bytes, {2048, 1024, 1024}, {64, 1 << 20, true},
     "This many go to one channel before the next has its turn."},
    {"hbm.cl_cycles", &S::cl_cycles, {14, 14, 20}, kCycles, "Read to its first data."},
    {"hbm.cwl_cycles", &S::cwl_cycles, {4, 5, 10}, kCycles, "Write to its first data."},
    {"hbm.trcd_read_cycles", &S::trcd_read_cycles, {14, 14, 31}, kCycles, "Activate to read."},
    {"hbm.trcd_write_cycles", &S::trcd_write_cycles, {14, 12, 15}, kCycles, "Activate to write."},
    {"hbm.trp_cycles", &S::trp_cycles, {14, 14, 26}, kCycles, "Precharge to activate or refresh."},
    {"hbm.tras_cycles", &S::tras_cycles, {34, 34, 45}, kCycles, "Activate to precharge."},
    {"hbm.trc_cycles", &S::trc_cycles, {48, 48, 72}, kCycles, "Activate to activate in one bank."},
    {"hbm.twr_cycles", &S::twr_cycles, {16, 16, 33}, kCycles, "End of write data to precharge."},
    {"hbm.trtp_cycles", &S::trtp_cycles, {5, 5, 9}, kCycles, "Read to precharge."},
    {"hbm.tccd_s_cycles", &S::tccd_s_cycles, {2, 2, 2}, kCycles,
     "Read to read, or write to write, between bank groups. A burst is the least."},
    {"hbm.tccd_l_cycles", &S::tccd_l_cycles, {2, 4, 4}, kCycles, "The same within a bank group."},
    {"hbm.tccd_r_cycles", &S::tccd_r_cycles, {2, 2, 3}, kCycles, "The same between stack IDs."},
    {"hbm.trrd_s_cycles", &S::trrd_s_cycles, {4, 4, 4}, kCycles,
     "Activate to activate between bank groups."},
    {"hbm.trrd_l_cycles", &S::trrd_l_cycles, {6, 4, 5}, kCycles, "The same within a bank group."},
    {"hbm.tfaw_cycles", &S::tfaw_cycles, {30, 15, 24}, kCycles,
     "A window that holds at most four activates."},
    {"hbm.twtr_s_cycles", &S::twtr_s_cycles, {6, 6, 7}, kCycles,
     "End of write data to read, between bank groups."},
    {"hbm.twtr_l_cycles", &S::twtr_l_cycles, {8, 8, 10}, kCycles, "The same within a bank group."},
    {"hbm.trtw_cycles", &S::trtw_cycles, {14, 13, 20}, kCycles,
     "Read to write. The write also waits until its data would follow the read's."},
    {"hbm.activate_cycles", &S::activate_cycles, {1, 2, 2}, {1, 8},
     "How long an activate holds the row command bus."},
    {"hbm.trfc_ns", &S::trfc_ns, {260, 260, 350}, {1, 100'000}, "Refresh to activate."},
    {"hbm.trefi_ns", &S::trefi_ns, {3900, 3900, 3900}, {1, 100'000'000},
     "Interval between all-bank refreshes."},
    {"hbm.read_queue_depth", &S::read_queue_depth, {32, 32, 32}, kRequests,
     "Reads that wait for their bank's queue."},
    {"hbm.write_buffer_depth", &S::write_buffer_depth, {32, 32, 32}, kRequests,
     "Writes that wait for a drain."},
    {"hbm.bank_queue_depth", &S::bank_queue_depth, {8, 8, 8}, kRequests,
     "Requests that each bank chooses among."},
    {"hbm.drain_threshold", &S::drain_threshold, {8, 8, 8}, kRequests,
     "More writes than this drain when all bank queues are empty."},
    {"hbm.row_hit_limit", &S::row_hit_limit, {4, 4, 4}, kRequests,
     "A row that has served this many yields to an older request for another."},
});
// clang-format on

// Where tCCD_L is longer than a burst, a stream must change bank group to keep the bus busy.
constexpr std::array<std::string_view, kHbmKinds.size()> kOwnAddressMaps{
    "row-stack-group-bank-column-pc", "row-stack-bank-column-group-pc",
    "row-stack-bank-column-group-pc"};

constexpr std::array<std::string_view, 6> kFieldNames{"row",  "stack",  "group",
                                                      "bank", "column", "pc"};

Setting number_setting(const Number& number) {
  const Range range = number.range;
  const auto field = [member = number.member](auto& device) -> auto& {
    return device.memory.hbm.*member;
  };
  const auto parse = [range](std::string_view text) -> std::optional<int64_t> {
    const std::optional<int64_t> value = parse_whole_number(text);
    if (value == 0 || lower_case(trimmed(text)) == "auto") return 0;
    if (!setting_builders::within<int64_t>(value, range.least, range.most)) return std::nullopt;
    if (range.power_of_two && !std::has_single_bit(static_cast<uint64_t>(*value))) return {};
    return value;
  };
  return setting_builders::declare(
      number.key, field, "0",
      fmt::format("a {} from {} to {}, or 0 for the kind's own",
                  range.power_of_two ? "power of two" : "whole number", range.least, range.most),
      number.help, parse);
}

Setting address_map_setting() {
  const auto get = [](const DeviceConfig& device) {
    const std::string_view map = device.memory.hbm.address_map;
    return map.empty() ? "auto" : map;
  };
  const auto set = [](DeviceConfig& device, std::string_view text) {
    const std::string map = lower_case(trimmed(text));
    if (map != "auto" && !parse_address_map(map)) return false;
    device.memory.hbm.address_map = map == "auto" ? "" : map;
    return true;
  };
  return {"hbm.address_map",
          "auto",
          fmt::format("{} in any order, or auto for the kind's own", fmt::join(kFieldNames, "-")),
          "Fields of an address within a channel, from the highest bits down to the 64-byte line.",
          get,
          set};
}

}  // namespace

std::optional<HbmFieldOrder> parse_address_map(std::string_view text) {
  const std::vector<std::string_view> names = split(text, "-");
  if (!std::ranges::is_permutation(names, kFieldNames)) return std::nullopt;
  HbmFieldOrder order{};
  std::ranges::transform(names, order.begin(), [](std::string_view name) {
    return static_cast<HbmField>(std::ranges::find(kFieldNames, name) - kFieldNames.begin());
  });
  return order;
}

HbmSettings hbm_in_effect(const MemoryConfig& memory) {
  const size_t kind = std::ranges::find(kHbmKinds, memory.kind) - kHbmKinds.begin();
  HbmSettings hbm = memory.hbm;
  for (const Number& number : kNumbers) {
    if (hbm.*number.member == 0) hbm.*number.member = number.own.at(kind);
  }
  if (hbm.address_map.empty()) hbm.address_map = kOwnAddressMaps.at(kind);
  return hbm;
}

std::vector<Setting> setting_builders::declare_hbm_settings() {
  std::vector<Setting> table{address_map_setting()};
  for (const Number& number : kNumbers) table.push_back(number_setting(number));
  return table;
}

}  // namespace systole
