#include "tb/os/output_file.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <fstream>
#include <random>
#include <system_error>

#include "sc_models/base/error.h"
#include "sc_models/base/text.h"

namespace systole {
namespace {

namespace fs = std::filesystem;

/// What any command may leave in its --out folder.
constexpr std::array kResultFiles{"result.json", "layers.csv",  "lines.csv",
                                  "report.html", "results.csv", "junit.xml"};
constexpr std::array kVerdictFiles{"result.json", "junit.xml"};
/// Lists the further files, such as a trace, that a run put in its folder.
constexpr const char* kNamedFiles = ".named-files";

/// The names of partial files, where a signal handler can read them. More than these go unlisted.
std::array<std::atomic<const char*>, 64> partial_files;

void replace_partial_file(const char* from, const char* to) {
  for (std::atomic<const char*>& slot : partial_files) {
    if (const char* expected = from; slot.compare_exchange_strong(expected, to)) return;
  }
}

/// Holds every signal back for as long as it lives.
class BlockedSignals {
 public:
  BlockedSignals() {
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &earlier_);
  }
  ~BlockedSignals() { pthread_sigmask(SIG_SETMASK, &earlier_, nullptr); }
  BlockedSignals(const BlockedSignals&) = delete;
  BlockedSignals& operator=(const BlockedSignals&) = delete;

 private:
  sigset_t earlier_{};
};

[[noreturn]] void fail(const fs::path& file, int cause) {
  throw std::system_error(cause, std::generic_category(),
                          "cannot write " + printable(file.string()));
}

/// A device, a pipe, or a stream such as /dev/stdout, whatever file that leads to.
bool is_special(const fs::path& file) {
  std::error_code absent;
  const fs::path folder = file.parent_path();
  return fs::is_other(file, absent) || folder == "/dev" || folder == "/dev/fd" ||
         folder == "/proc/self/fd";
}

/// Through a link, it is the file behind that gets replaced.
fs::path resolved(const fs::path& file) {
  std::error_code error;
  fs::path target = fs::weakly_canonical(fs::absolute(file), error);
  if (error) fail(file, error.value());
  return target;
}

fs::path withdrawn(const fs::path& file) { return file.string() + ".withdrawn"; }

/// By any path, link or mount. A stream is no file that could be lost.
bool is_among(const fs::path& file, const std::vector<std::string>& others) {
  std::error_code absent;
  const fs::path target = fs::weakly_canonical(fs::absolute(file), absent);
  return fs::is_regular_file(target, absent) &&
         std::ranges::any_of(others, [&](const std::string& other) {
           return fs::equivalent(target, other, absent);
         });
}

/// Fails now, rather than after a long run, if writing is sure to.
void require_writable(const fs::path& file) {
  if (is_special(file)) return;
  const fs::path target = resolved(file);
  if (fs::is_directory(target)) fail(file, EISDIR);
  if (::access((target.parent_path() / ".").c_str(), W_OK) != 0) fail(file, errno);
  if (fs::exists(target) && ::access(target.c_str(), W_OK) != 0) fail(file, errno);
}

}  // namespace

void make_output_folder(const fs::path& folder) {
  std::error_code error;
  fs::create_directories(folder, error);
  if (error) fail(folder, error.value());
}

PendingFile::PendingFile(const fs::path& file) : name_(file), target_(file), partial_(file) {
  if (is_special(file)) return;
  target_ = resolved(file);
  std::random_device random;
  partial_ = target_.parent_path() / fmt::format(".systole-{:08x}{:08x}", random(), random());
  replace_partial_file(nullptr, partial_.c_str());
}

PendingFile::~PendingFile() {
  if (partial_ != target_) ::unlink(partial_.c_str());
  replace_partial_file(partial_.c_str(), nullptr);
}

void PendingFile::commit() {
  if (partial_ == target_) return;
  std::error_code absent;
  if (fs::exists(target_, absent))
    fs::permissions(partial_, fs::status(target_).permissions(), absent);
  if (::rename(partial_.c_str(), target_.c_str()) != 0) fail(name_, errno);
}

void remove_pending_files() {
  for (const char* name : partial_files) {
    if (name != nullptr) ::unlink(name);
  }
}

void withdraw_verdict(const fs::path& folder, const std::vector<std::string>& inputs) {
  std::error_code absent;
  const fs::path place = fs::weakly_canonical(fs::absolute(folder), absent);
  if (!fs::is_regular_file(place / "junit.xml", absent)) return;
  for (const char* name : kVerdictFiles) {
    const fs::path file = place / name;
    if (!fs::exists(file) || is_among(file, inputs)) continue;
    if (::rename(file.c_str(), withdrawn(file).c_str()) != 0) fail(folder / name, errno);
  }
}

Outputs::Outputs(const fs::path& folder, std::initializer_list<const char*> files,
                 std::vector<std::string> inputs, const std::vector<Named>& named)
    : folder_(folder), inputs_(std::move(inputs)) {
  if (has_folder()) {
    make_output_folder(folder);
    for (const char* file : files) expect(folder / file);
    for (const char* file : kVerdictFiles) expect(withdrawn(folder / file));
  }
  for (const auto& [path, replaces] : named) {
    if (path.empty()) continue;
    expect(path, replaces);
    if (holds(path)) named_in_folder_ += resolved(path).filename().string() + '\n';
  }
  if (!has_folder()) return;
  lock_folder();
  require_no_leftovers();
}

bool Outputs::holds(const fs::path& file) const {
  return has_folder() && !is_special(file) && fs::equivalent(resolved(file).parent_path(), folder_);
}

/// They are not removed, since the user may want them, or may have put them there.
void Outputs::require_no_leftovers() const {
  std::vector<std::string> names(kResultFiles.begin(), kResultFiles.end());
  std::ifstream named(folder_ / kNamedFiles);
  for (std::string name; std::getline(named, name);) names.push_back(name);
  for (const std::string& name : names) {
    const fs::path file = folder_ / name;
    if (!fs::exists(file) || expected_.contains(resolved(file)) || is_among(file, inputs_))
      continue;
    throw InputError(fmt::format(
        "{} would be left among the results of another run; move it, or choose another --out",
        printable(file.string())));
  }
}

void Outputs::lock_folder() {
  // A folder that cannot be listed, or has no locks, is still written whole.
  const int descriptor = ::open(folder_.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) return;
  lock_.emplace(descriptor, "");
  if (::flock(descriptor, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
    throw InputError(printable(folder_.string()) +
                     " is in use by another run; choose another --out");
  }
}

void Outputs::expect(const fs::path& file, const std::vector<std::string>& replaces) {
  if (is_among(file, inputs_) && !is_among(file, replaces)) {
    throw InputError(printable(file.string()) +
                     " is an input of this run, and an output would replace it");
  }
  require_writable(file);
  if (!is_special(file) && !expected_.insert(resolved(file)).second) {
    throw InputError("two outputs would go to " + printable(file.string()));
  }
}

void Outputs::add(const fs::path& file, std::initializer_list<std::string_view> parts) {
  std::ofstream stream(begin(file).path(), std::ios::binary | std::ios::app);
  for (const std::string_view part : parts) stream << part;
  stream.close();
  if (!stream) fail(file, errno);
}

void Outputs::commit() {
  if (!named_in_folder_.empty()) add_to_folder(kNamedFiles, named_in_folder_);
  const BlockedSignals blocked;
  for (PendingFile& file : pending_) file.commit();
  if (!has_folder()) return;
  if (named_in_folder_.empty()) ::unlink((folder_ / kNamedFiles).c_str());
  for (const char* name : kVerdictFiles) ::unlink(withdrawn(folder_ / name).c_str());
}

void Outputs::commit_alone(PendingFile& file) {
  if (!holds(file.path())) return file.commit();
  for (const fs::path& earlier : expected_) {
    if (holds(earlier) && !is_among(earlier, inputs_)) fs::remove(earlier);
  }
  commit();
}

void write_whole(const fs::path& file, std::initializer_list<std::string_view> parts) {
  Outputs outputs({}, {});
  outputs.add(file, parts);
  outputs.commit();
}

void write_standard_output(std::string_view text) {
  if (std::fwrite(text.data(), 1, text.size(), stdout) < text.size() || std::fflush(stdout) != 0)
    fail("standard output", errno);
}

}  // namespace systole
