#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <thread>

#include "sc_models/base/thread_pool.h"
#include "tb/verilated/build_cache.h"
#include "tb/verilated/verilate.h"
#include "tests/support/edited_rtl.h"
#include "tests/support/errors.h"
#include "tests/support/files.h"

namespace systole {
namespace {

namespace fs = std::filesystem;
using test::refuses;

class Cache : public testing::Test {
 protected:
  size_t folders_left() const {
    return std::ranges::count_if(fs::directory_iterator(folder.path()),
                                 [](const auto& entry) { return entry.is_directory(); });
  }
  static fs::path build_good(const ScratchFolder& scratch) {
    return scratch.write("product", "good");
  }

  ScratchFolder folder;
  BuildCache cache{folder.path()};
};

TEST_F(Cache, OneOfManyCallersBuilds) {
  std::atomic<int> builds = 0;
  in_parallel(8, 8, [&](size_t) {
    const fs::path entry = cache.get("entry", [&](const ScratchFolder& scratch) {
      ++builds;
      std::this_thread::sleep_for(std::chrono::milliseconds(50));
      return build_good(scratch);
    });
    EXPECT_EQ(read_bytes(entry), "good");
  });
  EXPECT_EQ(builds, 1);
  EXPECT_EQ(folders_left(), 0);
}

TEST_F(Cache, AFailedBuildLeavesNoEntry) {
  const auto fail = [](const ScratchFolder& scratch) -> fs::path {
    throw InputError(scratch.write("product", "half"));
  };
  EXPECT_THROW(cache.get("entry", fail), InputError);
  EXPECT_EQ(folders_left(), 0);
  EXPECT_EQ(read_bytes(cache.get("entry", build_good)), "good");
}

TEST_F(Cache, AKilledBuildLeavesNoEntryAndIsClearedAway) {
  const pid_t child = fork();
  if (child == 0) {
    cache.get("entry", [](const ScratchFolder& scratch) {
      const fs::path product = scratch.write("product", "half");
      raise(SIGKILL);
      return fs::path(product);
    });
  }
  waitpid(child, nullptr, 0);
  EXPECT_EQ(folders_left(), 1);
  EXPECT_EQ(read_bytes(cache.get("entry", build_good)), "good");
  EXPECT_EQ(folders_left(), 0);
}

TEST(Verilate, AnEntryFollowsTheTextAndNotTheFolder) {
  const fs::path builtin = verilate(load_rtl(), {1, 1});
  test::EditedRtl copy;
  bool built = false;
  EXPECT_EQ(verilate(load_rtl(copy.folder()), {1, 1},
                     {.on_progress = [&](auto&, auto) { built = true; }}),
            builtin);
  EXPECT_FALSE(built);
  EXPECT_NE(verilate(load_rtl(), {1, 4}), builtin);
  copy.add("// A remark.");
  EXPECT_NE(verilate(load_rtl(copy.folder()), {1, 1}), builtin);
}

TEST(Verilate, TheArrayIsFoundInAFolderBelowTheOneThatIsNamed) {
  EXPECT_EQ(load_rtl(test::source_folder() / "rtl/array").files, load_rtl().files);
  EXPECT_TRUE(fs::exists(verilate(load_rtl(test::source_folder() / "rtl"), {1, 1})));
}

TEST(Verilate, WarningsReachTheCallerFromTheCacheToo) {
  test::EditedRtl copy;
  copy.add("wire [2:0] narrow = out_o;");
  for (int run = 0; run < 2; ++run) {
    std::vector<std::string> warnings;
    verilate(load_rtl(copy.folder()), {1, 1},
             {.on_warning = [&](const std::string& warning) { warnings.push_back(warning); }});
    EXPECT_THAT(warnings, testing::ElementsAre(testing::AllOf(
                              testing::HasSubstr("WIDTH"),
                              testing::HasSubstr(copy.folder() + "systole_array.sv:"))));
  }
}

TEST(Verilate, AnOldCopyCannotStandInForTheEditedFile) {
  const ScratchFolder folder;
  for (const auto& [name, text] : load_rtl().files) folder.write(name, text);
  const auto build = [&] { verilate(load_rtl(folder.path()), {1, 1}); };
  folder.write("old/systole_grid.sv", load_rtl().files.at("systole_grid.sv"));
  EXPECT_THAT(build, refuses("Duplicate", "old/systole_grid.sv"));
  folder.write("old/systole_grid.sv", "`include \"sizes.svh\"\n");
  folder.write("old/sizes.svh", "`define SIZE 1\n");
  folder.write("sizes.svh", "`define SIZE 2\n");
  EXPECT_THAT(build, refuses("could mean", "old/sizes.svh"));
}

TEST(Verilate, AFileThatTheFingerprintWouldMissIsRefused) {
  const ScratchFolder elsewhere;
  test::EditedRtl copy;
  copy.replace("systole_grid.sv", "module systole_grid",
               "`include \"" + elsewhere.write("defs.svh", "") + "\"\nmodule systole_grid");
  EXPECT_THAT([&] { verilate(load_rtl(copy.folder()), {1, 1}); }, refuses("outside", "defs.svh"));
}

TEST(RtlSources, PackagesComeFirstAndAfterThoseThatTheyUse) {
  const RtlSources sources{
      "", {{"a.sv", ""}, {"b.sv", "c::x endpackage"}, {"c.sv", "endpackage"}, {"d.svh", ""}}};
  EXPECT_THAT(sources.units(), testing::ElementsAre("c.sv", "b.sv", "a.sv"));
}

TEST(RtlSources, HaveFloatStagesOnlyIfTheirTopDoes) {
  EXPECT_TRUE(has_float_stages(load_rtl()));
  EXPECT_FALSE(has_float_stages({"",
                                 {{"wrapper.sv",
                                   "module systole_array;  // FloatStages = 1\n"
                                   "  inner #(.FloatStages(1)) u();\nendmodule\n"
                                   "module inner #(parameter int FloatStages = 1); endmodule"}}}));
}

TEST(Verilate, BadRtlIsBadInput) {
  test::EditedRtl copy;
  const auto build = [&] { verilate(load_rtl(copy.folder()), {1, 1}); };
  copy.replace("systole_array.sv", "busy_o,  //", "idle_o,  //");
  EXPECT_THAT(build, refuses("does not compile", copy.folder() + "systole_array.sv:"));
  copy.replace("systole_array.sv", "      .busy_o", "      .busy_o(idle_o)");
  EXPECT_THAT(build, refuses("the port busy_o is missing"));
  copy.replace("systole_array.sv", "idle_o,  //", "busy_o, idle_o, input logic scan_i,  //");
  EXPECT_THAT(build, refuses("nothing would drive its input scan_i"));
  copy.replace("systole_array.sv", "input logic scan_i,", "")
      .replace("systole_array.sv", "[Cols*32-1:0] out_o", "[Cols*32-2:0] out_o");
  EXPECT_THAT(build, refuses("out_o must be an output of 32 bits"));
  EXPECT_THAT([] { load_rtl("absent"); }, refuses("absent", "no such folder"));
  EXPECT_THAT([] { load_rtl(ScratchFolder().path()); }, refuses("no .sv file"));
}

}  // namespace
}  // namespace systole
