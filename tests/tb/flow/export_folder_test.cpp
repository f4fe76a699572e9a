#include "tb/flow/export_folder.h"

#include <gmock/gmock.h>

#include "tb/os/fingerprint.h"
#include "tb/os/scratch.h"
#include "tests/support/errors.h"

namespace systole::test {
namespace {

class ExportFolder : public testing::Test {
 protected:
  void put(const FileTexts& files, const std::vector<std::string>& inputs = {}) {
    write_export(out, files, inputs);
  }

  /// Without the record. An empty folder shows as such.
  FileTexts contents() const {
    FileTexts found;
    for (const auto& entry : std::filesystem::recursive_directory_iterator(out)) {
      const std::string path = entry.path().lexically_relative(out);
      if (entry.is_directory() && is_empty(entry.path())) found[path] = "an empty folder";
      if (entry.is_regular_file() && path != ".exported") found[path] = read_bytes(entry.path());
    }
    return found;
  }

  ScratchFolder scratch;
  std::filesystem::path out = scratch.path() / "new/out";
  const FileTexts first{{"files.f", "1"}, {"rtl/old/a.sv", "2"}, {"rtl/b.sv", "3"}};
  const FileTexts second{{"files.f", "4"}, {"rtl/b.sv", "5"}, {"tb/c.sv", "6"}};
};

TEST_F(ExportFolder, AnExportReplacesTheOneBeforeAndLeavesOtherFiles) {
  put(first);
  EXPECT_EQ(contents(), first);
  scratch.write("new/out/rtl/mine.sv", "mine");
  std::filesystem::remove(out / "rtl/b.sv");
  put(second);
  FileTexts expected = second;
  expected["rtl/mine.sv"] = "mine";
  EXPECT_EQ(contents(), expected);
}

TEST_F(ExportFolder, NoEditIsLostWhetherItsFileWouldBeReplacedOrRemoved) {
  for (const std::string name : {"rtl/b.sv", "rtl/old/a.sv"}) {
    put(first);
    scratch.write("new/out/" + name, "edited");
    const FileTexts before = contents();
    EXPECT_THAT([&] { put(second); }, refuses(name + " has been edited"));
    EXPECT_EQ(contents(), before);
    std::filesystem::remove(out / name);
  }
}

TEST_F(ExportFolder, NothingOfTheUsersIsReplacedOrWrittenThrough) {
  const std::string mine = scratch.write("new/out/files.f", "mine");
  EXPECT_THAT([&] { put(first); }, refuses("files.f is not from an export"));
  EXPECT_EQ(contents(), (FileTexts{{"files.f", "mine"}}));
  EXPECT_THAT([&] { write_export(mine, first, {}); }, refuses("is not a folder"));

  std::filesystem::remove(mine);
  std::filesystem::create_symlink(scratch.path() / "absent", mine);
  EXPECT_THAT([&] { put(first); }, refuses("files.f is not from an export"));
}

TEST_F(ExportFolder, AnInputIsNotReplacedThoughItIsAsItWasExported) {
  put(first);
  EXPECT_THAT([&] { put(second, {out / "rtl/old/a.sv"}); }, refuses("a.sv is an input"));
  EXPECT_EQ(contents(), first);
}

TEST_F(ExportFolder, TheRecordReachesNothingOutside) {
  const std::string outside = scratch.write("new/outside", "mine");
  const std::string fingerprint = Fingerprint().add("mine").hex();
  scratch.write("new/out/.exported",
                fingerprint + " a/../../outside\n" + fingerprint + " " + outside);
  put(first);
  EXPECT_EQ(read_bytes(outside), "mine");
}

TEST_F(ExportFolder, AFailureLeavesNoFolderBehind) {
  EXPECT_THROW(put({{"a/b.sv", "1"}, {"z/" + std::string(300, 'z'), "2"}}), std::system_error);
  EXPECT_FALSE(exists(scratch.path() / "new"));
}

}  // namespace
}  // namespace systole::test
