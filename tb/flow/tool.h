#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <vector>

namespace systole {

struct ToolRun {
  int status = 0;   ///< The exit status, or 128 plus the signal.
  std::string log;  ///< Its standard output and error.

  /// The lines of the log that hold `text`, in any letter case.
  std::vector<std::string> lines_with(std::string_view text) const;
};

/// Runs a program that may take long. `watch` sees the log so far, several times a second; if it
/// throws, the program is stopped.
ToolRun run_tool(const std::vector<std::string>& words, const std::filesystem::path& folder,
                 const std::function<void(const std::string& log)>& watch);

}  // namespace systole
