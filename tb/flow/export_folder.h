#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "tb/flow/design.h"

namespace systole {

/// Puts the files into the folder, in place of an earlier export: all of them, or after a failure
/// none. Only what an export wrote, and nobody has changed since, is ever replaced or removed.
/// Throws InputError if anything else is in the way, or one of the `inputs`.
void write_export(const std::filesystem::path& folder, const FileTexts& files,
                  const std::vector<std::string>& inputs);

}  // namespace systole
