#include "tb/flow/export_folder.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <functional>
#include <set>

#include "sc_models/base/error.h"
#include "sc_models/base/text.h"
#include "tb/os/fingerprint.h"
#include "tb/os/interruption.h"
#include "tb/os/output_file.h"
#include "tb/os/scratch.h"

namespace systole {
namespace {

namespace fs = std::filesystem;

/// A line for each file of the latest export: its fingerprint and its path.
constexpr const char* kExportRecord = ".exported";

std::string fingerprint_of(std::string_view text) { return Fingerprint().add(text).hex(); }

/// Fingerprints by path.
std::map<std::string, std::string> recorded_files(const fs::path& folder) {
  std::map<std::string, std::string> recorded;
  std::ifstream record(folder / kExportRecord);
  for (std::string fingerprint, path; record >> fingerprint >> path;) {
    const fs::path normal = fs::path(path).lexically_normal();
    if (normal.is_relative() && *normal.begin() != "..") recorded[normal] = fingerprint;
  }
  return recorded;
}

/// Unless it is absent, it must be a plain file with this fingerprint.
void require_untouched(const fs::path& file, const std::string& fingerprint,
                       std::string_view else_it) {
  const fs::file_status status = fs::symlink_status(file);
  if (!fs::exists(status)) return;
  if (fs::is_regular_file(status) && fingerprint_of(read_bytes(file)) == fingerprint) return;
  throw InputError(fmt::format("{} {}, and would be lost; move it, or export to another folder",
                               printable(file.string()), else_it));
}

/// Folders that are removed at the end if nothing is in them.
class ProvisionalFolders {
 public:
  ProvisionalFolders() = default;
  ~ProvisionalFolders() {
    for (const fs::path& folder : deepest_first_) ::rmdir(folder.c_str());
  }
  ProvisionalFolders(const ProvisionalFolders&) = delete;
  ProvisionalFolders& operator=(const ProvisionalFolders&) = delete;

  void add(const fs::path& folder) { deepest_first_.insert(folder); }
  void make(const fs::path& folder) {
    for (fs::path part = folder; !part.empty() && !fs::exists(part); part = part.parent_path())
      add(part);
    make_output_folder(folder);
  }

 private:
  std::set<fs::path, std::greater<>> deepest_first_;
};

}  // namespace

void write_export(const fs::path& folder, const FileTexts& files,
                  const std::vector<std::string>& inputs) {
  if (fs::exists(folder) && !fs::is_directory(folder))
    throw InputError(printable(folder.string()) + " is not a folder");
  const DeferredInterrupts deferred;
  ProvisionalFolders folders;
  folders.make(folder);
  const FileDescriptor lock(::open(folder.c_str(), O_RDONLY | O_CLOEXEC),
                            "cannot open " + printable(folder.string()));
  if (::flock(lock.number(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK)
    throw InputError(printable(folder.string()) + " is in use by another run");

  const std::map<std::string, std::string> earlier = recorded_files(folder);
  std::set<std::string> touched;
  for (const auto& [path, fingerprint] : earlier) {
    require_untouched(folder / path, fingerprint, "has been edited");
    if (fs::exists(folder / path)) touched.insert(path);
  }
  std::string record;
  for (const auto& [path, text] : files) {
    if (touched.insert(path).second) require_untouched(folder / path, "", "is not from an export");
    record += fmt::format("{} {}\n", fingerprint_of(text), path);
  }
  std::vector<Outputs::Named> named;
  for (const std::string& path : touched) {
    folders.make((folder / path).parent_path());
    named.push_back({folder / path});
  }

  Outputs outputs({}, {}, inputs, named);
  for (const auto& [path, text] : files) outputs.add(folder / path, {text});
  outputs.add(folder / kExportRecord, {record});
  throw_if_interrupted("interrupted; nothing was exported");
  outputs.commit();
  for (const fs::path stale : touched) {
    if (files.contains(stale)) continue;
    fs::remove(folder / stale);
    for (fs::path part = stale.parent_path(); !part.empty(); part = part.parent_path())
      folders.add(folder / part);
  }
}

}  // namespace systole
