#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "sc_models/spec/device_config.h"

namespace systole {

/// Tells a SCALE-Sim configuration by its text, for a file whose name does not.
bool is_scalesim_config(std::string_view text);

/// The device that a .cfg file of SCALE-Sim 1, 2 or 3 describes; docs/use/scalesim.md maps the
/// keys. What is ignored is added to `warnings`. Those, and any InputError, name the line but not
/// the file.
DeviceConfig read_scalesim_config(std::string_view text, std::vector<std::string>& warnings);

}  // namespace systole
