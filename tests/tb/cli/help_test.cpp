#include <sstream>

#include "sw/io/npy.h"
#include "tests/support/files.h"
#include "tests/tb/cli/cli_fixture.h"

namespace systole::test {
namespace {

/// The indented lines under the heading that starts so.
std::vector<std::string> section_of(const std::string& help, const std::string& heading) {
  std::istringstream lines(help.substr(std::min(help.find('\n' + heading), help.size())));
  std::vector<std::string> section;
  std::string line;
  std::getline(lines >> std::ws, line);
  while (std::getline(lines, line) && line.starts_with("  ")) section.push_back(line.substr(2));
  return section;
}

class Help : public Cli {
 protected:
  void expect_to_work(const std::string& example) {
    const std::string program = "systole ";
    ASSERT_THAT(example, testing::StartsWith(program));
    std::string line = example.substr(program.size());
    // These two take minutes: one is cut down to a test, and the other is only parsed.
    if (line.starts_with("regress")) line += " --only 1x1/back_pressure";
    if (line.starts_with("synth")) return expect_failure(2, line, "cells.lib");  // There is none.
    const bool is_signoff = line.starts_with("signoff");
    if (is_signoff) return expect_failure(2, line + " --baseline absent.json", "absent.json");
    const Finished finished = systole(line);
    EXPECT_EQ(finished.status, 0) << example << '\n' << finished.err;
  }
};

TEST_F(Help, TheProgramHasSeveralExamplesThatWork) {
  const std::filesystem::path digits = source_folder() / "docs/examples/digits";
  std::filesystem::copy_file(digits / "model.onnx", folder.path() / "model.onnx");
  std::filesystem::copy_file(digits / "images.npy", folder.path() / "x.npy");
  const std::vector<std::string> examples = section_of(systole("--help").out, "Example");
  EXPECT_GE(examples.size(), 3);
  for (const std::string& example : examples) expect_to_work(example);
}

TEST_F(Help, EveryCommandHasAnExampleThatWorks) {
  folder.write("app.trace", "0x40 READ 0\n");
  folder.write("x.npy", npy_header(DType::fp32, 1, 1000) + std::string(4000, '\0'));
  folder.write("scale.ptx",
               ".entry scale(.param .u64 x, .param .u64 y, .param .f32 a, .param .u32 n) {}");
  const std::vector<std::string> commands = section_of(systole("--help").out, "Subcommands");
  ASSERT_FALSE(commands.empty());
  for (const std::string& line : commands) {
    const std::string command = words_of(line).at(0);
    const std::vector<std::string> examples =
        section_of(systole(command + " --help").out, "Example");
    ASSERT_THAT(examples, testing::ElementsAre(testing::StartsWith("systole " + command)));
    expect_to_work(examples.front());
  }
}

}  // namespace
}  // namespace systole::test
