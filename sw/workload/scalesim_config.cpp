#include "sw/workload/scalesim_config.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <iterator>
#include <map>
#include <optional>
#include <span>
#include <sstream>
#include <utility>

#include "sc_models/spec/settings.h"
#include "sw/io/csv.h"
#include "sw/io/input_file.h"

namespace systole {
namespace {

using Names = std::span<const std::string_view>;
using WordsByLine = std::map<size_t, std::string>;

constexpr size_t kMaxLines = 10'000;

constexpr std::string_view kArchitecture = "architecture_presets";
constexpr std::array<std::string_view, 2> kDeviceSections{kArchitecture, "run_presets"};
constexpr auto kOtherSections = std::to_array<std::string_view>(
    {"general", "network_presets", "layout", "sparsity", "default"});

/// Version 1 has these without the "kB".
constexpr auto kSramKeys =
    std::to_array<std::string_view>({"IfmapSramSzkB", "FilterSramSzkB", "OfmapSramSzkB"});

// clang-format off
constexpr auto kDeviceKeys = std::to_array<std::string_view>({
    "ArrayHeight", "ArrayWidth", "Dataflow", "InterfaceBandwidth", "Bandwidth",
    kSramKeys[0], kSramKeys[1], kSramKeys[2]});
constexpr auto kOtherKeys = std::to_array<std::string_view>({
    // These may ask for what is not modelled.
    "SparsitySupport", "IfmapCustomLayout", "FilterCustomLayout", "UseRamulatorTrace",
    "TimeLinearModel", "IfmapSRAMBankBandwidth", "FilterSRAMBankBandwidth",
    // These have no counterpart.
    "run_name", "TopologyCsvLoc", "IfmapOffset", "FilterOffset", "OfmapOffset",
    "MemoryBanks", "OnChipMemoryBanks", "OnChipMemoryBankPorts",
    "ReadRequestBuffer", "WriteRequestBuffer",
    "IfmapSRAMBankNum", "IfmapSRAMBankPort", "FilterSRAMBankNum", "FilterSRAMBankPort",
    "OfmapSRAMBankNum", "OfmapSRAMBankPort",
    "SparseRep", "OptimizedMapping", "BlockSize", "RandomNumberGeneratorSeed"});
// clang-format on

struct Switch {
  std::string_view key;
  std::string_view instead;
};

constexpr std::array kUnmodelledSwitches{
    Switch{"SparsitySupport",
           "since the array is dense; --engine mma then runs a topology's 2:4 layers sparse"},
    Switch{"IfmapCustomLayout", "for an array that meets no bank conflicts"},
    Switch{"FilterCustomLayout", "for an array that meets no bank conflicts"},
    Switch{"UseRamulatorTrace", "and add --set memory.kind=hbm2 for DRAM timing"},
};

/// SCALE-Sim has nothing between its memory and its SRAM that could be the limit.
constexpr std::array kWidestPath{"dma.bytes_per_cycle=1048576", "dma.burst_bytes=65536",
                                 "sram.banks=1024", "sram.bank_bytes_per_cycle=4096"};

/// A comment starts at a '#' or ';' that opens the line or follows a blank.
std::string_view without_comment(std::string_view line) {
  size_t mark = line.find_first_of("#;");
  while (mark != std::string_view::npos && mark > 0 && !trimmed(line.substr(mark - 1, 1)).empty()) {
    mark = line.find_first_of("#;", mark + 1);
  }
  return trimmed(line.substr(0, mark));
}

/// Trims, and takes off `open` and `close` where both are there.
std::string_view inside(std::string_view text, char open, char close) {
  text = trimmed(text);
  const bool enclosed = text.size() >= 2 && text.front() == open && text.back() == close;
  return enclosed ? trimmed(text.substr(1, text.size() - 2)) : text;
}

std::string_view unquoted(std::string_view text) {
  return inside(inside(text, '"', '"'), '\'', '\'');
}

/// How many letters only one of the two has, in whatever order.
size_t unshared_letters(std::string_view one, std::string_view other) {
  std::array<std::string, 2> letters{lower_case(one), lower_case(other)};
  for (std::string& word : letters) std::ranges::sort(word);
  std::string unshared;
  std::ranges::set_symmetric_difference(letters[0], letters[1], std::back_inserter(unshared));
  return unshared.size();
}

/// The name that `word` is in any letter case.
std::optional<std::string_view> find_name(std::string_view word,
                                          std::initializer_list<Names> lists) {
  for (const Names names : lists) {
    const auto found = std::ranges::find(names, lower_case(word), lower_case);
    if (found != names.end()) return *found;
  }
  return std::nullopt;
}

/// Forks of SCALE-Sim add names of their own. An unknown word is a slip only if it is nearly a name
/// that makes the device, and the file lacks that name.
void refuse_slips(const WordsByLine& unknown, Names names, const auto& present) {
  constexpr size_t kLettersInASlip = 3;
  for (const auto& [line, word] : unknown) {
    const std::string_view slip = word;
    const auto distance = [&](std::string_view name) { return unshared_letters(slip, name); };
    const std::string_view meant = std::ranges::min(names, {}, distance);
    if (distance(meant) > kLettersInASlip || present.contains(meant)) continue;
    refuse_line(line, fmt::format("{} is unknown; did you mean '{}'?", in_quotes(word), meant));
  }
}

struct Entry {
  std::string key;  ///< As the file spells it.
  std::string value;
  size_t line = 0;

  [[noreturn]] void refuse(std::string_view wanted) const {
    refuse_line(line, fmt::format("{} must be {}, not {}", key, wanted, in_quotes(value)));
  }
};

/// The keys of an INI file. No two sections share a key, so it may stand in any of them.
class ConfigFile {
 public:
  ConfigFile(std::string_view text, std::vector<std::string>& warnings) : warnings_(warnings) {
    std::istringstream lines{std::string(text)};
    for (std::string line; std::getline(lines, line);) {
      in_context(line_label(++line_), [&] { read_line(without_comment(line)); });
    }
    refuse_slips(unknown_sections_, kDeviceSections, sections_);
    refuse_slips(unknown_keys_, kDeviceKeys, entries_);
    if (!sections_.contains(kArchitecture)) {
      throw InputError(fmt::format("a SCALE-Sim .cfg file must have [{}]", kArchitecture));
    }
  }

  /// Null if the file lacks it.
  const Entry* find(std::string_view key) const {
    const auto found = entries_.find(key);
    return found == entries_.end() ? nullptr : &found->second;
  }

  const Entry& at(std::string_view key) const {
    if (const Entry* entry = find(key)) return *entry;
    refuse_line(sections_.at(kArchitecture),
                fmt::format("{} is missing from [{}]", key, kArchitecture));
  }

  void warn(size_t line, std::string_view what) const {
    warnings_.push_back(fmt::format("{}: {}", line_label(line), what));
  }

 private:
  void read_line(std::string_view line) {
    if (line_ > kMaxLines) {
      throw InputError(fmt::format("the file is longer than the limit of {} lines", kMaxLines));
    }
    if (line.starts_with('[') && line.ends_with(']')) return open_section(inside(line, '[', ']'));
    if (line.empty() || in_unknown_section_) return;
    const size_t mark = line.find_first_of(":=");
    if (mark == 0 || mark == std::string_view::npos) {
      throw InputError("a line must be '[section]' or 'key: value', not " + in_quotes(line));
    }
    add({std::string(unquoted(line.substr(0, mark))), std::string(unquoted(line.substr(mark + 1))),
         line_});
  }

  void open_section(std::string_view name) {
    const auto section = find_name(name, {kDeviceSections, kOtherSections});
    in_unknown_section_ = !section;
    if (section) {
      sections_[*section] = line_;
    } else {
      unknown_sections_.emplace(line_, name);
      warn(line_, fmt::format("the unknown section {} is ignored", in_quotes(name)));
    }
  }

  void add(const Entry& entry) {
    const bool version_1 = lower_case(entry.key).ends_with("sramsz");
    const auto key = find_name(entry.key + (version_1 ? "kB" : ""), {kDeviceKeys, kOtherKeys});
    if (!key) {
      unknown_keys_.emplace(line_, entry.key);
      return warn(line_, fmt::format("the unknown key {} is ignored", in_quotes(entry.key)));
    }
    if (const auto [first, is_new] = entries_.emplace(*key, entry); !is_new) {
      throw InputError(fmt::format("{} is set twice, first on line {}", in_quotes(entry.key),
                                   first->second.line));
    }
  }

  std::vector<std::string>& warnings_;
  std::map<std::string_view, Entry> entries_;    ///< By the spelling in the lists of keys.
  std::map<std::string_view, size_t> sections_;  ///< With their lines.
  WordsByLine unknown_sections_, unknown_keys_;
  size_t line_ = 0;
  bool in_unknown_section_ = false;
};

/// Version 1 takes `min,max` for a size, and later ones a list for the bandwidth. All run the
/// first.
int64_t first_number(const ConfigFile& file, const Entry& entry) {
  constexpr std::string_view kWanted = "a whole number above 0, in plain digits";
  std::vector<int64_t> numbers;
  std::istringstream items(entry.value);
  for (std::string item; std::getline(items, item, ',');) {
    const auto number = parse_whole_number(
        in_context(line_label(entry.line), [&] { return plain_number(trimmed(item)); }));
    const bool after_thousands_mark = !numbers.empty() && item.starts_with('0');
    if (!number || *number < 1 || after_thousands_mark) entry.refuse(kWanted);
    numbers.push_back(*number);
  }
  const bool may_be_list = !lower_case(entry.key).ends_with("kb");
  if (numbers.empty() || (numbers.size() > 1 && !may_be_list)) entry.refuse(kWanted);
  if (numbers.size() > 1) {
    // No array is a thousand times as large as another, so "32,128" is a range there.
    if (!lower_case(entry.key).starts_with("array") && is_grouped(entry.value, ',')) {
      entry.refuse("plain digits, or a list with a space after each comma");
    }
    file.warn(entry.line, fmt::format("{} is read as {}, the first of {}, as SCALE-Sim does",
                                      entry.key, numbers[0], in_quotes(entry.value)));
  }
  return numbers[0];
}

/// The setting's own range decides what is refused.
void apply_entry(DeviceConfig& device, std::string_view setting, const Entry& entry,
                 std::string_view value) {
  in_context(fmt::format("{}: {}", line_label(entry.line), entry.key),
             [&] { apply_setting(device, setting, value); });
}

void set_array(const ConfigFile& file, DeviceConfig& device) {
  for (const auto& [key, setting] :
       {std::pair("ArrayHeight", "array.rows"), std::pair("ArrayWidth", "array.cols")}) {
    const Entry& side = file.at(key);
    apply_entry(device, setting, side, std::to_string(first_number(file, side)));
  }
  const Entry& dataflow = file.at("Dataflow");
  apply_entry(device, "array.dataflow", dataflow, dataflow.value);
  device.array.overlap = false;
  device.array.float_stages = 1;  // Its PEs take any type in one cycle.
}

void set_sram(const ConfigFile& file, DeviceConfig& device) {
  int64_t kib = 0;
  for (const std::string_view key : kSramKeys) {
    const Entry& size = file.at(key);
    kib += first_number(file, size);
    apply_entry(device, "sram.kib", size, std::to_string(kib));
  }
}

bool limits_bandwidth(const ConfigFile& file) {
  const Entry* mode = file.find("InterfaceBandwidth");
  if (mode == nullptr || lower_case(mode->value) == "calc") return false;
  if (lower_case(mode->value) != "user") mode->refuse("USER or CALC");
  return true;
}

void set_memory(const ConfigFile& file, DeviceConfig& device) {
  for (const char* assignment : kWidestPath) apply_assignment(device, assignment);
  device.memory.kind = MemoryKind::ideal;
  if (!limits_bandwidth(file)) return;

  const Entry& bandwidth = file.at("Bandwidth");
  const int64_t bytes_per_cycle = first_number(file, bandwidth);
  const double gbps = static_cast<double>(bytes_per_cycle) * device.clock_mhz / 1000;
  apply_entry(device, "memory.gbps", bandwidth, to_text(gbps));
  device.memory.kind = MemoryKind::simple;
  device.memory.latency_ns = 0;
  // Version 3 fetches the operands at these rates, whatever Bandwidth says.
  for (const char* key : {"IfmapSRAMBankBandwidth", "FilterSRAMBankBandwidth"}) {
    const Entry* rate = file.find(key);
    if (rate == nullptr || parse_whole_number(rate->value) == bytes_per_cycle) continue;
    file.warn(rate->line, fmt::format("{} is not modelled; all traffic shares the Bandwidth of {}",
                                      rate->key, bytes_per_cycle));
  }
}

void check_unmodelled(const ConfigFile& file) {
  for (const auto& [key, instead] : kUnmodelledSwitches) {
    const Entry* entry = file.find(key);
    if (entry == nullptr) continue;
    const std::optional<bool> on = parse_flag(entry->value);
    if (!on) entry->refuse("true or false");
    if (!*on) continue;
    refuse_line(entry->line, fmt::format("{} is not modelled; set it to false, {}", key, instead));
  }
  const Entry* model = file.find("TimeLinearModel");
  if (model != nullptr && lower_case(model->value) != "none") {
    file.warn(model->line, "TimeLinearModel is not modelled; seconds are cycles at clock_mhz");
  }
}

}  // namespace

bool is_scalesim_config(std::string_view text) {
  return ('\n' + lower_case(text)).find(fmt::format("\n[{}]", kArchitecture)) != std::string::npos;
}

DeviceConfig read_scalesim_config(std::string_view text, std::vector<std::string>& warnings) {
  const ConfigFile file(text, warnings);
  DeviceConfig device = default_device();
  set_array(file, device);
  set_sram(file, device);
  set_memory(file, device);
  check_unmodelled(file);
  return device;
}

}  // namespace systole
