#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "tb/os/process.h"
#include "tb/os/scratch.h"
#include "tb/verilated/rtl_sources.h"

namespace systole::test {

/// A copy of the program, a TMPDIR and a user's RTL, under a name that a shell, Verilator, Slurm or
/// the dynamic loader would mangle if it were let.
class AwkwardPlaces {
 public:
  static constexpr const char* kName = R"(it's "my" $HOME $LIB 100%j %s)";

  /// The RTL goes into `path(rtl_folder)`.
  AwkwardPlaces(const std::string& program, const std::string& rtl_folder) {
    std::filesystem::create_directories(path("tmp"));
    std::filesystem::copy_file(program, path("systole"));
    const std::filesystem::path folder = std::filesystem::path(kName) / rtl_folder;
    for (const auto& [name, text] : load_rtl().files) scratch_.write(folder / name, text);
  }

  std::string path(const std::string& name) const { return scratch_.path() / kName / name; }

  /// Runs that copy on a 2 × 2 array, in that folder, with --out `path("out")`.
  Finished run(const std::vector<std::string>& arguments,
               const std::vector<std::string>& variables = {}) const {
    std::vector<std::string> words{"env", "TMPDIR=" + path("tmp")};
    words.insert(words.end(), variables.begin(), variables.end());
    words.push_back(path("systole"));
    words.insert(words.end(), arguments.begin(), arguments.end());
    words.insert(words.end(),
                 {"--set", "array.rows=2", "--set", "array.cols=2", "--out", path("out")});
    return run_process(words, path(""));
  }

 private:
  ScratchFolder scratch_;
};

}  // namespace systole::test
