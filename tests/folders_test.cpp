// Who may include whom, and what the folders may not both define.

#include <gmock/gmock.h>

#include <map>
#include <set>
#include <sstream>

#include "tests/support/files.h"

namespace systole::test {
namespace {

namespace fs = std::filesystem;

/// A folder includes only from its own row and those with a lower number.
const std::map<std::string, int> rows{
    {"sc_models/numerics", 0}, {"sc_models/spec", 0}, {"sc_models/compute", 1},
    {"sc_models/memory", 1},   {"sc_models/simt", 1}, {"sc_models/device", 2},
    {"sw/driver", 3},          {"sw/kernels", 3},     {"sw/mapper", 3},
    {"sw/workload", 3},        {"tb/cosim", 4},       {"tb/platform", 4},
    {"tb/explore", 5},         {"tb/report", 5},      {"tb/cli", 6}};

std::string folder_of(const std::string& path) {
  return path.substr(0, path.find('/', path.find('/') + 1));
}

/// `included` has its quotes or angle brackets.
bool may_include(const std::string& file, const std::string& included) {
  const int row = rows.at(folder_of(file));
  const bool is_host_software = file.starts_with("sw/");
  if (included.starts_with('<')) {
    const bool is_systemc = included.starts_with("<sysc") || included.starts_with("<systemc") ||
                            included.starts_with("<tlm");
    return !is_systemc || (row > 0 && !is_host_software);
  }
  const auto other = rows.find(folder_of(included.substr(1)));
  if (other == rows.end())
    return file.starts_with("tb/verilated/shim/") &&
           included.find('/') == std::string::npos;  // Verilated.
  return is_host_software ? other->second == 0 || other->second == row : other->second <= row;
}

TEST(Folders, TheRuleRefusesWhatItShould) {
  EXPECT_FALSE(may_include("sc_models/simt/a.h", "\"sc_models/device/core.h\""));
  EXPECT_FALSE(may_include("sw/driver/a.h", "\"sc_models/tlm/clock.h\""));
  EXPECT_FALSE(may_include("sw/driver/a.h", "<systemc>"));
  EXPECT_FALSE(may_include("sc_models/ptx/a.h", "<tlm>"));
  EXPECT_FALSE(may_include("tb/report/a.h", "\"tests/support/files.h\""));
  EXPECT_FALSE(may_include("tb/report/a.h", "\"../cli/arguments.h\""));
}

/// The text of each source file, by its path.
std::map<std::string, std::string> sources() {
  std::map<std::string, std::string> all;
  for (const char* top : {"sc_models", "sw", "tb"}) {
    for (const fs::path& file : fs::recursive_directory_iterator(source_folder() / top)) {
      if (file.extension() != ".h" && file.extension() != ".cpp") continue;
      all[file.lexically_relative(source_folder())] = read_bytes(file);
    }
  }
  return all;
}

TEST(Folders, EveryIncludeKeepsTheirOrder) {
  size_t includes = 0;
  for (const auto& [file, source] : sources()) {
    std::istringstream text(source);
    for (std::string word, included; text >> word;) {
      if (word != "#include" || !(text >> included)) continue;
      ++includes;
      EXPECT_TRUE(may_include(file, included)) << file << " includes " << included;
    }
  }
  EXPECT_GT(includes, 1000);
}

/// The types that a file defines for others to see, with their namespaces.
std::vector<std::string> types_in(const std::string& source) {
  std::vector<std::string> types;
  std::vector<std::string> scopes{""};
  std::istringstream lines(source);
  for (std::string line; std::getline(lines, line);) {
    if (line.starts_with("}  // namespace")) scopes.pop_back();
    if (line.starts_with(' ') || line.find('{') == std::string::npos) continue;
    std::string keyword;
    std::string name;
    std::istringstream words(line);
    words >> keyword >> name;
    if (name == "class" || name.starts_with("alignas")) words >> name;
    if (keyword == "namespace") scopes.push_back(scopes.back() + name + "::");
    const bool is_hidden = scopes.back().find('{') != std::string::npos;
    if (!is_hidden && (keyword == "struct" || keyword == "class" || keyword == "enum"))
      types.push_back(scopes.back() + name);
  }
  return types;
}

/// The linker would give one the other's constructor, and say nothing.
TEST(Folders, NoTwoTypesHaveOneName) {
  std::map<std::string, std::string> files;
  for (const auto& [file, source] : sources()) {
    for (const std::string& type : types_in(source)) {
      EXPECT_TRUE(files.emplace(type, file).second) << type << ": " << file << ", " << files[type];
    }
  }
  EXPECT_EQ(files["systole::Grid"], "tb/explore/sweep_grid.h");
  EXPECT_EQ(files["systole::ptx::Program"], "sc_models/ptx/program.h");
}

}  // namespace
}  // namespace systole::test
