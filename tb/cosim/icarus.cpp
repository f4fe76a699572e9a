#include "tb/cosim/icarus.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>

#include <array>
#include <system_error>
#include <utility>
#include <vector>

#include "sc_models/base/text.h"
#include "sc_models/compute/array_pins.h"
#include "tb/os/fingerprint.h"
#include "tb/verilated/build_cache.h"

namespace systole {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kAnswerMark = "@pins ";
constexpr size_t kLongestIcarusLog = 600;
constexpr size_t kMostIcarusWarnings = 100;

/// iverilog hands the names of its temporary files to a shell, so they must not be the user's.
Finished run_iverilog(std::vector<std::string> words, const ScratchFolder& folder) {
  constexpr int kNotFound = 127;
  words.insert(words.begin(), {"/usr/bin/env", "TMP=.", "TMPDIR=.", "iverilog"});
  Finished finished = run_process(words, folder.path());
  if (finished.status == kNotFound) throw IcarusIsMissing("cannot run iverilog");
  return finished;
}

/// Without the remarks that Icarus makes on RTL that it does compile.
std::string_view from_first_error(std::string_view log) {
  const size_t error = log.find("error");
  const size_t line_end = error == std::string_view::npos ? error : log.rfind('\n', error);
  return trimmed(log.substr(line_end == std::string_view::npos ? 0 : line_end, kLongestIcarusLog));
}

}  // namespace

fs::path compile_for_icarus(const RtlSources& sources, const std::string& top,
                            const std::string& harness) {
  const ScratchFolder folder;
  folder.write("harness.sv", harness);
  const std::vector<std::string> words = sources.stage(folder);
  const auto compile = [&](std::vector<std::string> flags) {
    // The harness comes first, so that its timescale is the default.
    flags.insert(flags.end(), {"-g2012", "-s", top, "-o", "product", "harness.sv"});
    flags.insert(flags.end(), words.begin(), words.end());
    const Finished finished = run_iverilog(flags, folder);
    if (finished.status == 0) return read_bytes(folder.path() / "product");
    throw InputError(
        fmt::format("Icarus cannot compile the RTL:\n{}", from_first_error(finished.err)));
  };
  const Fingerprint print =
      Fingerprint().add(run_iverilog({"-V"}, folder).out).add(compile({"-E"}));
  return BuildCache().get(
      fmt::format("{}-{}.vvp", top, print.hex()),
      [&](const ScratchFolder& entry) { return entry.write("vvp", compile({})); });
}

IcarusSession::IcarusSession(const fs::path& program, const RtlRun& run)
    : run_(run), watchdog_(run.name) {
  // Open for reading too, so that opening never waits, and writing raises no signal.
  const fs::path pins = folder_.path() / "pins";
  pins_.emplace(::mkfifo(pins.c_str(), 0600) == 0 ? ::open(pins.c_str(), O_RDWR | O_CLOEXEC) : -1,
                "cannot make a pipe");
  std::vector<std::string> words{"vvp", "-n", fs::absolute(program)};
  if (run.waves.format != WaveFormat::none)
    words.insert(words.end(), {"+waves", run.waves.format == WaveFormat::fst ? "-fst" : "-vcd"});
  try {
    process_.emplace(words, output_.writer->number(), output_.writer->number(), folder_.path());
  } catch (const std::system_error& error) {
    throw IcarusIsMissing(error.what());
  }
  output_.writer.reset();
}

IcarusSession::~IcarusSession() {
  if (run_.waves.format == WaveFormat::none) return;
  pins_.reset();
  while (read_line()) {
  }
  std::error_code none_were_written;
  fs::copy_file(folder_.path() / "waves.dump", run_.waves.path,
                fs::copy_options::overwrite_existing, none_were_written);
}

void IcarusSession::send(const std::string& line) {
  if (TEMP_FAILURE_RETRY(::write(pins_->number(), line.data(), line.size())) < 0)
    throw std::system_error(errno, std::generic_category(), "cannot write to vvp");
}

std::string IcarusSession::receive() {
  std::optional<std::string> answer = read_answer();
  if (answer) return std::move(*answer);
  // A failure that the RTL has not reported is the simulator's.
  const int status = process_->wait();
  if (status == 0) throw ArrayError("the RTL stopped: $finish or $stop");
  throw InputError(fmt::format("Icarus cannot run the RTL: vvp ends with status {}", status));
}

void IcarusSession::finish() {
  pins_.reset();
  read_answer();
}

std::optional<std::string> IcarusSession::read_line() {
  while (unread_.find('\n') == std::string::npos) {
    std::array<char, 4096> bytes;  // NOLINT(cppcoreguidelines-pro-type-member-init)
    watchdog_.toggle();
    const ssize_t count =
        TEMP_FAILURE_RETRY(::read(output_.reader->number(), bytes.data(), bytes.size()));
    watchdog_.toggle();
    if (count <= 0) return std::nullopt;
    unread_.append(bytes.data(), count);
  }
  std::string line = unread_.substr(0, unread_.find('\n'));
  unread_.erase(0, line.size() + 1);
  return line;
}

std::optional<std::string> IcarusSession::read_answer() {
  std::optional<std::string> line;
  while ((line = read_line()) && line->find(kAnswerMark) == std::string::npos) pass_on(*line);
  if (!error_.empty()) throw ArrayError("the RTL stopped: " + printable(error_));
  if (!line) return std::nullopt;
  return line->substr(line->find(kAnswerMark) + kAnswerMark.size());
}

/// An error or a warning is followed by a line with its time and scope.
void IcarusSession::pass_on(const std::string& line) {
  const auto scope = [&] {
    const std::string next = read_line().value_or("");
    return next.substr(std::min(next.find(" Scope: "), next.size()));
  };
  if (line.starts_with("ERROR: ") || line.starts_with("FATAL: ")) {
    const std::string error = std::string(trimmed(line.substr(line.find(' ')))) + scope();
    if (error_.empty()) error_ = error;
  } else if (line.starts_with("WARNING: ") && run_.on_warning) {
    const std::string warning = printable(line + scope());
    if (warnings_.size() < kMostIcarusWarnings && warnings_.insert(warning).second)
      run_.on_warning("RTL: " + warning);
  } else if (line.find(" info: dumpfile") == std::string::npos) {
    fmt::print(stderr, "{}\n", line);
  }
}

}  // namespace systole
