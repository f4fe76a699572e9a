#pragma once

#include "sw/io/yaml_node.h"
#include "tb/run/request.h"

// What a user's words mean, on the command line and in a spec alike. A word that means nothing
// throws InputError, which calls it by `name`.
namespace systole {

/// The place of `word` among `names`, in any letter case.
size_t choose(std::string_view name, const std::string& word,
              std::span<const std::string_view> names);
uint64_t size_from(std::string_view name, std::string_view word, uint64_t most = kMaxDimension,
                   int64_t least = 1);
GemmShape shape_from(std::string_view m, std::string_view n, std::string_view k);

/// The parts of a request that words choose. A later word replaces an earlier one.
struct Choices {
  RunOptions run;
  ImportOptions network;

  /// `name` is a flag or a spec's key, such as `--skip-op` or `skip_op`.
  void set(std::string_view name, const std::string& word);
  /// Sets those that a spec's map has.
  void read(const YamlNode& map);
  bool sizes_a_network() const;
};

using KeyUser = std::function<void(const std::string& key, const std::string& value)>;
/// Calls `use` with each key of a map, nested ones by dots, and its values, by commas.
void for_each_entry(const YamlNode& map, const KeyUser& use, const std::string& prefix = "");

/// One of the runs for which a setting was given.
struct SettingUse {
  DeviceConfig device;
  std::optional<Unit> engine;  ///< Unless it is no run of layers.
};
/// Throws InputError, saying why not, unless the setting acts in one of `count` runs.
void require_effect(std::string_view key, uint64_t count,
                    const std::function<SettingUse(uint64_t index)>& use);

/// Throws InputError unless there is RTL for this engine of this device.
void require_rtl(const DeviceConfig& device, Unit engine);

}  // namespace systole
