#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace systole {

class ScratchFolder;

/// The text of the RTL, read once, so that what is fingerprinted is what gets built.
struct RtlSources {
  std::string folder;  ///< The user's own; empty for the RTL that is built into the program.
  std::map<std::string, std::string> files;  ///< By path within the folder.

  /// The files to compile, packages first. The others are only included.
  std::vector<std::string> units() const;
  /// Copies the files to rtl/ in `scratch`, and returns the arguments for a simulator that runs
  /// there.
  std::vector<std::string> stage(const ScratchFolder& scratch) const;
  std::optional<std::string> file_of_module(std::string_view name) const;
  bool has_module(std::string_view name) const { return file_of_module(name).has_value(); }
};

/// Reads the .sv, .v, .svh, .svi and .vh files under `folder`, or if it is empty those that are
/// built in under rtl/`part`. The "core" holds both engines, so it is all of rtl/. Throws
/// InputError.
RtlSources load_rtl(const std::string& folder = {}, std::string_view part = "array");

}  // namespace systole
