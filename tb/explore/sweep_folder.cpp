#include "tb/explore/sweep_folder.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>

#include <fstream>
#include <sstream>

#include "sc_models/base/error.h"
#include "sc_models/base/text.h"
#include "tb/os/fingerprint.h"
#include "tb/report/json.h"

namespace systole {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kFormat = "systole sweep 1\n";

/// Empty if it cannot be read.
std::string contents(const fs::path& file) {
  std::ostringstream bytes;
  bytes << std::ifstream(file, std::ios::binary).rdbuf();
  return bytes.str();
}

std::string checksum(const std::string& key, const Json& result) {
  return Fingerprint().add(key).add(result.dump()).hex();
}

fs::path made(const fs::path& out) {
  // What is in state/ gets deleted, so it must not be the user's own.
  const fs::path state = out / "state";
  if (!fs::exists(state / "format")) {
    if (fs::is_directory(state) && !fs::is_empty(state))
      throw InputError(printable(state.string()) + " is not a sweep's; choose another --out");
    make_output_folder(state);
    write_whole(state / "format", {kFormat});
  }
  for (const char* part : {"points", "state/plans"}) make_output_folder(out / part);
  return fs::canonical(out);
}

}  // namespace

std::optional<PointResult> PointStore::read(const std::string& key) const {
  try {
    const Json file = Json::parse(contents(file_of(key)));
    const Json& result = file.at("result");
    if (file.at("checksum") != checksum(key, result)) return std::nullopt;
    return PointResult{result.at("status"), result.at("cycles"), result.at("bound"),
                       result.at("total").get<TotalFields>()};
  } catch (const Json::exception&) {
    return std::nullopt;
  }
}

void PointStore::write(const std::string& key, const PointResult& result) const {
  // As it will be read back, since a message need not be UTF-8.
  const Json record = Json::parse(to_document({{"status", result.status},
                                               {"cycles", result.cycles},
                                               {"bound", result.bound},
                                               {"total", result.total}}));
  write_whole(file_of(key), {Json{{"checksum", checksum(key, record)}, {"result", record}}.dump()});
}

void PointStore::remove(const std::string& key) const { fs::remove(file_of(key)); }

SweepFolder::SweepFolder(const fs::path& out)
    : path_(made(out)),
      lock_(::open((path_ / "state/lock").c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666),
            "cannot write " + printable(out.string())) {
  // Where the file system has no locks, work may be repeated, but results stay whole and right.
  if (::flock(lock_.number(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
    throw InputError(printable(out.string()) + " is in use by another sweep; choose another --out");
  }
  if (const std::string format = contents(path_ / "state/format"); format != kFormat) {
    throw InputError(fmt::format(
        "{} has the format {}, and this program writes {}; choose another "
        "--out",
        printable(out.string()), in_quotes(trimmed(format)), in_quotes(trimmed(kFormat))));
  }
}

fs::path SweepFolder::executor_folder() const { return path_ / "state/executor"; }

fs::path SweepFolder::write_plan(const std::string& bytes) const {
  fs::path file = path_ / "state/plans" / Fingerprint().add(bytes).hex();
  write_whole(file, {bytes});
  return file;
}

void SweepFolder::remove_plans() const { fs::remove_all(path_ / "state/plans"); }

void SweepFolder::add_results(const std::string& csv, Outputs& outputs) const {
  const auto has_figures = [](const std::string& text) {
    return text.find(",true,ok,") != std::string::npos;
  };
  const fs::path file = path_ / "results.csv";
  if (!has_figures(csv)) {
    const std::string earlier = contents(file);
    if (has_figures(earlier)) outputs.add(path_ / "results.previous.csv", {earlier});
  }
  outputs.add(file, {csv});
}

PlanFile::PlanFile(const fs::path& file)
    : bytes(contents(file)), out(file.parent_path().parent_path().parent_path()) {
  if (file.filename() != Fingerprint().add(bytes).hex()) {
    throw InputError(printable(file.string()) + " is not the plan of a sweep that is under way");
  }
}

}  // namespace systole
