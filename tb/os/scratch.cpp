#include "tb/os/scratch.h"

#include <cerrno>
#include <cstdlib>
#include <fstream>
#include <sstream>
#include <system_error>

#include "sc_models/base/text.h"

namespace systole {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void fail(const std::string& action, const fs::path& path) {
  throw std::system_error(errno, std::generic_category(),
                          "cannot " + action + " " + printable(path.string()));
}

}  // namespace

ScratchFolder::ScratchFolder(const fs::path& prefix) {
  std::string name = prefix.string() + "XXXXXX";
  if (mkdtemp(name.data()) == nullptr) fail("create", name);
  path_ = name;
}

ScratchFolder::~ScratchFolder() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

std::string ScratchFolder::write(const std::string& name, std::string_view content) const {
  const fs::path path = path_ / name;
  fs::create_directories(path.parent_path());
  std::ofstream file(path, std::ios::binary);
  if (!(file << content).flush()) fail("write", path);
  return path;
}

std::string read_bytes(const fs::path& file) {
  const std::ifstream stream(file, std::ios::binary);
  if (!stream) fail("read", file);
  std::ostringstream content;
  content << stream.rdbuf();
  return content.str();
}

}  // namespace systole
