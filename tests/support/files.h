#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "tb/os/scratch.h"

namespace systole::test {

std::filesystem::path source_folder();
/// A path under $SYSTOLE_REFERENCE_DATA, or nothing where it is absent and the test must skip.
std::optional<std::filesystem::path> reference_data(const std::string& relative);

}  // namespace systole::test
