#include "tb/verilated/build_cache.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <cstdlib>
#include <optional>

#include "sc_models/base/text.h"
#include "tb/os/file_descriptor.h"

namespace systole {
namespace {

namespace fs = std::filesystem;

/// A build's folder is called ENTRY.build-RANDOM, and its builder holds ENTRY.lock.
constexpr std::string_view kBuildMark = ".build-";

std::optional<fs::path> from_environment(const char* name) {
  const char* value = std::getenv(name);
  if (value == nullptr || *value == '\0') return std::nullopt;
  return fs::absolute(value);
}

bool can_use(const fs::path& folder) {
  std::error_code ignored;
  fs::create_directories(folder, ignored);
  return ::access(folder.c_str(), W_OK) == 0;
}

/// Code is loaded from the cache, so in a shared place it must be ours alone.
fs::path private_temporary_folder() {
  fs::path folder = fs::temp_directory_path() / fmt::format("systole-cache-{}", getuid());
  ::mkdir(folder.c_str(), S_IRWXU);
  struct stat status {};
  if (::lstat(folder.c_str(), &status) != 0 || !S_ISDIR(status.st_mode) ||
      status.st_uid != getuid() || (status.st_mode & (S_IWGRP | S_IWOTH)) != 0) {
    throw std::runtime_error("there is no folder to keep RTL builds in; set SYSTOLE_CACHE");
  }
  return folder;
}

fs::path choose_folder() {
  if (const auto chosen = from_environment("SYSTOLE_CACHE")) {
    fs::create_directories(*chosen);
    return *chosen;
  }
  std::optional<fs::path> caches = from_environment("XDG_CACHE_HOME");
  if (const auto home = from_environment("HOME"); home && !caches) caches = *home / ".cache";
  return caches && can_use(*caches / "systole") ? *caches / "systole" : private_temporary_folder();
}

/// The system releases it when its process ends, however that happens.
struct Lock : FileDescriptor {
  explicit Lock(const std::string& entry)
      : FileDescriptor(::open((entry + ".lock").c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666),
                       "cannot write " + printable(entry)) {}

  bool take(int flags) const { return ::flock(number(), LOCK_EX | flags) == 0; }
};

}  // namespace

BuildCache::BuildCache() : folder_(choose_folder()) {}

fs::path BuildCache::get(const std::string& name, const Builder& build) const {
  fs::path entry = folder_ / name;
  if (fs::exists(entry)) return entry;
  remove_abandoned_builds();
  const Lock lock(entry);
  lock.take(0);  // Where the file system has no locks, work is repeated but stays correct.
  if (fs::exists(entry)) return entry;

  const ScratchFolder scratch(entry.string() + std::string(kBuildMark));
  const fs::path product = build(scratch);
  const FileDescriptor file(::open(product.c_str(), O_RDONLY | O_CLOEXEC),
                            "no " + product.string());
  if (::fsync(file.number()) != 0) throw std::system_error(errno, std::generic_category(), name);
  fs::rename(product, entry);
  return entry;
}

void BuildCache::remove_abandoned_builds() const {
  for (const fs::directory_entry& found : fs::directory_iterator(folder_)) {
    const std::string name = found.path().filename();
    const size_t mark = name.rfind(kBuildMark);
    if (mark == std::string::npos) continue;
    const fs::path entry = folder_ / name.substr(0, mark);
    std::error_code ignored;
    if (fs::exists(entry.string() + ".lock") && Lock(entry).take(LOCK_NB)) {
      fs::remove_all(found.path(), ignored);
    }
  }
}

}  // namespace systole
