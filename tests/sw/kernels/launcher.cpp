#include "tests/sw/kernels/launcher.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <cstdlib>

#include "sw/io/input_file.h"
#include "tests/support/devices.h"
#include "tests/support/files.h"

namespace systole::test {
namespace {

namespace fs = std::filesystem;

std::vector<fs::path> builds_of(const std::string& name) {
  std::vector<fs::path> files{source_folder() / "sw/kernels"};
  const auto add_subfolders = [&](const fs::path& folder) {
    files.insert(files.end(), fs::directory_iterator(folder), fs::directory_iterator());
  };
  add_subfolders(source_folder() / "tests/sw/kernels/ptx");
  if (const char* more = std::getenv("SYSTOLE_PTX_BUILDS")) add_subfolders(more);
  for (fs::path& file : files) file /= name + ".ptx";
  std::erase_if(files, [](const fs::path& file) { return !fs::exists(file); });
  std::sort(files.begin(), files.end());
  return files;
}

}  // namespace

Launcher::Launcher(const DeviceConfig& device, const fs::path& ptx)
    : platform_(device), text_(read_text_file(ptx)) {}

KernelResult Launcher::launch(const std::string& entry, const KernelLaunch& launch) {
  return platform_.driver().launch(ptx::read_program(text_, entry), launch);
}

void for_each_build(const std::string& name, const std::function<void(Launcher&)>& test) {
  const std::vector<fs::path> builds = builds_of(name);
  ASSERT_FALSE(builds.empty()) << name;
  for (const fs::path& build : builds) {
    for (const char* settings : {"", "cores=3 l2.kib=64 simt.scheduler=round_robin"}) {
      SCOPED_TRACE(build.string() + " " + settings);
      Launcher launcher(device_with(settings), build);
      EXPECT_NO_THROW(test(launcher));
    }
  }
}

}  // namespace systole::test
