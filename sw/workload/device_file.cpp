#include "sw/workload/device_file.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "sc_models/spec/settings.h"
#include "sw/io/input_file.h"
#include "sw/io/yaml_node.h"
#include "sw/workload/scalesim_config.h"

namespace systole {
namespace {

using LinesByKey = std::map<std::string_view, size_t>;

constexpr std::string_view kDeviceFolder = "configs/devices";

bool is_group(const std::string& key) {
  return std::ranges::any_of(
      settings(), [&](const Setting& setting) { return setting.key.starts_with(key + '.'); });
}

void apply_entries(const YamlNode& map, const std::string& prefix, DeviceConfig& device,
                   LinesByKey& seen) {
  for (const YamlNode& entry : map.children()) {
    const std::string key = prefix + entry.key;
    if (entry.kind == YamlNode::Kind::list) entry.refuse(in_quotes(key), "one value");
    const bool empty_group = entry.kind != YamlNode::Kind::scalar && is_group(key);
    if (empty_group || entry.size() > 0) {
      apply_entries(entry, key + '.', device, seen);
      continue;
    }
    const std::string_view known =
        in_context(line_label(entry.line), [&] { return apply_setting(device, key, entry.text); });
    if (const auto [first, is_new] = seen.emplace(known, entry.line); !is_new) {
      refuse_line(entry.line,
                  fmt::format("{} is set twice, first on line {}", in_quotes(key), first->second));
    }
  }
}

}  // namespace

std::vector<std::string_view> apply_settings(const YamlNode& map, DeviceConfig& device) {
  if (map.kind == YamlNode::Kind::scalar || map.kind == YamlNode::Kind::list) {
    map.refuse(map.key.empty() ? "a device file" : map.key,
               "a map of settings, such as 'array.rows: 16'");
  }
  LinesByKey seen;
  apply_entries(map, "", device, seen);
  std::vector<std::string_view> keys;
  for (const auto& [key, line] : seen) keys.push_back(key);
  return keys;
}

DeviceConfig load_device(const std::string& name_or_path, std::vector<std::string>& warnings) {
  std::vector<std::string> notes;
  DeviceConfig device = in_context(name_or_path, [&] {
    const auto preset = find_preset(kDeviceFolder, name_or_path);
    const std::string text = preset ? std::string(*preset) : read_text_file(name_or_path);
    if (extension_of(name_or_path) == ".cfg" || is_scalesim_config(text))
      return read_scalesim_config(text, notes);
    DeviceConfig changed = default_device();
    apply_settings(parse_yaml(text), changed);
    return changed;
  });
  for (const std::string& note : notes) warnings.push_back(printable(name_or_path) + ": " + note);
  return device;
}

DeviceConfig load_device(const std::string& name_or_path) {
  std::vector<std::string> unheard;
  return load_device(name_or_path, unheard);
}

std::vector<std::string> device_presets() { return preset_names(kDeviceFolder); }

}  // namespace systole
