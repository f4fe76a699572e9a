#pragma once

#include <filesystem>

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

  bool counts_clipping = false;

  /// `name` is a flag or a spec's key, such as `--skip-op` or `skip_op`. Paths start from `folder`.
  void set(std::string_view name, const std::string& word,
           const std::filesystem::path& folder = {});
  /// Sets those that a map has, of the spec in that folder.
  void read(const YamlNode& map, const std::filesystem::path& folder);
  /// Turns on what a run needs to have this field of its results.
  void provide(std::string_view field);

  bool needs_values() const { return run.interprets() || counts_clipping; }
  bool sizes_a_network() const;
  /// The key of one that only a network has use for, besides those that size it; or empty.
  std::string_view network_key() const;
  /// Without any of those.
  RunOptions for_a_gemm() const;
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

/// Throws InputError unless there is RTL for the array of this device.
void require_array_rtl(const DeviceConfig& device);

}  // namespace systole
