#pragma once

#include <span>
#include <string_view>

namespace systole {

struct BuiltinFile {
  std::string_view path;  ///< From the project's root, such as "configs/devices/npu.yaml".
  std::string_view content;
};

/// The files that are built into the program so that it runs from anywhere, sorted by path.
std::span<const BuiltinFile> builtin_files();

}  // namespace systole
