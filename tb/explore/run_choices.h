#pragma once

#include "sw/io/yaml_node.h"
#include "tb/run/run.h"

// What a user's words mean, on the command line and in a spec alike. A word that means nothing
// throws InputError, which calls it by `name`.
namespace systole {

/// The place of `word` among `names`, in any letter case.
size_t choose(std::string_view name, const std::string& word,
              std::span<const std::string_view> names);
uint64_t size_from(std::string_view name, std::string_view word, uint64_t most = kMaxDimension,
                   int64_t least = 1);
GemmShape shape_from(std::string_view m, std::string_view n, std::string_view k);

/// How to run, on a device that is yet to be named. What is unset follows from it and the workload.
struct RunChoices {
  std::optional<DType> dtype, weights;
  std::optional<Unit> engine;
  std::optional<bool> float_sums;
  uint64_t seed = 1;
  bool verify = false;  ///< Otherwise there are no values, only timing.
  bool extrapolate = true;

  Unit engine_on(const DeviceConfig& device) const {
    return engine.value_or(device.array.enabled ? Unit::array : Unit::mma);
  }
  /// Throws InputError if the types do not suit each other, or the device.
  RunOptions for_device(const DeviceConfig& device, const Workload& workload = {}) const;
};

/// A later word replaces an earlier one.
struct Choices {
  RunChoices run;
  WorkloadOptions network;

  /// `name` is a flag or a spec's key, such as `--skip-op` or `skip_op`.
  void set(std::string_view name, const std::string& word);
  /// Sets those that a spec's map has.
  void read(const YamlNode& map);
  bool sizes_a_network() const;
};

using KeyUser = std::function<void(const std::string& key, const std::string& value)>;
/// Calls `use` with each key of a map, nested ones by dots, and its values, by commas.
void for_each_entry(const YamlNode& map, const KeyUser& use, const std::string& prefix = "");

/// Throws InputError unless there is RTL for this engine of this device.
void require_rtl(const DeviceConfig& device, Unit engine);

}  // namespace systole
