#pragma once

#include <string>

namespace systole {

/// docs/reference/settings.md: settings, registers and descriptors, from the tables that the model
/// uses.
std::string reference_manual();

}  // namespace systole
