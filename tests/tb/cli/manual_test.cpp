#include <sstream>

#include "sw/io/input_file.h"
#include "sw/io/npy.h"
#include "tests/support/files.h"
#include "tests/sw/import/onnx/builder.h"
#include "tests/tb/cli/cli_fixture.h"

namespace systole::test {
namespace {

using testing::HasSubstr;

/// The shell commands of a page. Those that begin with one of `left_out` are dropped.
std::string commands_in(const std::filesystem::path& page,
                        const std::vector<std::string>& left_out = {}) {
  std::istringstream lines(read_bytes(page));
  std::string script;
  bool is_command = false;
  for (std::string line; std::getline(lines, line);) {
    for (std::string more; line.ends_with('\\') && std::getline(lines, more);)
      line.replace(line.size() - 1, 1, more);
    if (line.starts_with("```")) {
      is_command = line == "```sh";
    } else if (is_command && std::ranges::none_of(
                                 left_out, [&](auto& start) { return line.starts_with(start); })) {
      script += line + '\n';
    }
  }
  return script;
}

class Manual : public Cli, public testing::WithParamInterface<std::string> {
 protected:
  Finished run(const std::string& script) {
    return run_process({"sh", "-exc", "PATH=$(dirname \"$0\"):$PATH\n" + script, SYSTOLE_PROGRAM},
                       folder.path());
  }
};

/// What the pages take their reader to have: a checkout, and files of their own.
void furnish(const ScratchFolder& folder) {
  namespace fs = std::filesystem;
  fs::create_directories(folder.path() / "build/bin");
  fs::create_symlink(SYSTOLE_PROGRAM, folder.path() / "build/bin/systole");
  for (const char* name : {"docs", "sw"})
    fs::create_symlink(source_folder() / name, folder.path() / name);
  fs::copy(source_folder() / "rtl", folder.path() / "rtl", fs::copy_options::recursive);
  folder.write("x.npy", npy_header(DType::fp32, 64, 512) + std::string(4 * 64 * 512, '\0'));
  folder.write("app.trace", "0x40 READ 0\n");
  folder.write("scale.ptx",
               ".entry scale(.param .u64 x, .param .u64 y, .param .f32 a, .param .u32 n) {}");
  folder.write(
      "path/to/model/config.json",
      R"({"model_type": "gpt2", "n_embd": 64, "n_head": 2, "n_layer": 1, "n_positions": 32, "vocab_size": 99})");
  for (const auto& [file, rows] :
       {std::pair("resnet50.onnx", "batch"), {"model.onnx", "sequence_length"}}) {
    folder.write(file, Net()
                           .input("x", rows + std::string(" 8"))
                           .weights("w", {8, 4})
                           .op("y = MatMul x w")
                           .output("y")
                           .bytes());
  }
}

/// Left out are the tools that run these tests, a CUDA compiler, a night's work for a cluster, and
/// the whole regression, which has tests of its own.
const std::vector<std::string> not_run{"./dev ",
                                       "build/tests/bin/",
                                       "sudo apt install",
                                       "nvcc ",
                                       "systole regress --seeds 1000",
                                       "build/bin/systole regress"};

std::vector<std::string> pages_with_commands() {
  std::vector<std::string> pages{"README.md"};
  for (const auto& entry :
       std::filesystem::recursive_directory_iterator(source_folder() / "docs")) {
    const std::filesystem::path& page = entry.path();
    if (page.extension() != ".md" || page.stem() == "walkthrough") continue;
    if (!commands_in(page, not_run).empty())
      pages.push_back(page.lexically_relative(source_folder()));
  }
  std::ranges::sort(pages);
  return pages;
}

INSTANTIATE_TEST_SUITE_P(Page, Manual, testing::ValuesIn(pages_with_commands()),
                         [](const auto& page) {
                           return plain_spelling(std::filesystem::path(page.param).stem().string());
                         });

TEST_P(Manual, ItsCommandsRun) {
  furnish(folder);
  const Finished finished = run(commands_in(source_folder() / GetParam(), not_run));
  EXPECT_EQ(finished.status, 0) << finished.err;
}

TEST_F(Manual, TheExampleReadsItsDigitsAsTheReadmeShows) {
  furnish(folder);
  const std::string answer = "is at 3 1 4 1 5 9 2 6\n";
  EXPECT_THAT(read_bytes(source_folder() / "README.md"), HasSubstr(answer));
  for (const std::string options : {"--verify", "--dtype bf16 --set cores=3"}) {
    const Finished finished = systole(
        "run docs/examples/digits/model.onnx --input docs/examples/digits/images.npy " + options);
    EXPECT_EQ(finished.status, 0) << finished.err;
    EXPECT_THAT(finished.out, HasSubstr(answer));
  }
}

TEST_F(Manual, TheWalkthroughRunsAsItIsWritten) {
  const Finished finished = run(commands_in(source_folder() / "docs/use/walkthrough.md"));
  ASSERT_EQ(finished.status, 0) << finished.err << finished.out;

  EXPECT_THAT(read("sizes/results.csv"), testing::ContainsRegex("\n32,32,[^\n]*,true,ok,"));
  EXPECT_THAT(read("sizes/results.csv"), testing::ContainsRegex("\n16,64,[^\n]*,true,ok,"));
  EXPECT_THAT(read("sizes/report.html"), HasSubstr("<svg"));
  const nlohmann::json check = nlohmann::json::parse(read("signed/result.json"))["checks"][0];
  EXPECT_GT(check["rtl"]["cycles"], 0);
  EXPECT_THAT(read("sizes/results.csv"),
              HasSubstr("\n32,32," + check["total"]["cycles"].dump() + ","));
}

}  // namespace
}  // namespace systole::test
