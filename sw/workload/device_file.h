#pragma once

#include <string>
#include <vector>

#include "sc_models/spec/device_config.h"

namespace systole {

/// Reads a preset by name, a SCALE-Sim .cfg, or a YAML or JSON file of settings over
/// default_device(), whose keys may be dotted or nested by their dots. What the file asks for and
/// the device lacks is added to `warnings`. Throws InputError, naming the file, the line and the
/// key.
DeviceConfig load_device(const std::string& name_or_path, std::vector<std::string>& warnings);
/// The same, without the warnings.
DeviceConfig load_device(const std::string& name_or_path);

struct YamlNode;
/// Applies a map of settings, as a device file has them, and returns their keys. Throws InputError,
/// giving the line.
std::vector<std::string_view> apply_settings(const YamlNode& map, DeviceConfig& device);

std::vector<std::string> device_presets();

}  // namespace systole
