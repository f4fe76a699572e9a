#pragma once

#include <filesystem>
#include <optional>
#include <set>
#include <stdexcept>
#include <string>

#include "tb/os/process.h"
#include "tb/os/scratch.h"
#include "tb/os/watchdog.h"
#include "tb/verilated/rtl_sources.h"
#include "tb/verilated/verilated_model.h"

// Running RTL on Icarus Verilog, which has four states.
namespace systole {

class IcarusIsMissing : public std::runtime_error {
 public:
  explicit IcarusIsMissing(const std::string& cause)
      : std::runtime_error(cause + "; on Debian: apt install iverilog") {}
};

/// The program for vvp, from the cache or compiled into it. `harness` is the text of the module
/// `top`. Throws InputError if Icarus cannot compile the RTL.
std::filesystem::path compile_for_icarus(const RtlSources& sources, const std::string& top,
                                         const std::string& harness);

/// A running harness. It reads lines from the file `pins` until that ends, and prints its answers
/// after "@pins ". With +waves it dumps to waves.dump.
class IcarusSession {
 public:
  IcarusSession(const std::filesystem::path& program, const RtlRun& run);
  ~IcarusSession();
  IcarusSession(const IcarusSession&) = delete;
  IcarusSession& operator=(const IcarusSession&) = delete;

  void send(const std::string& line);
  /// The next answer. Throws ArrayError if the RTL reports an error first, or stops, and InputError
  /// if Icarus gives up.
  std::string receive();
  /// Runs the RTL's `final` blocks, whose assertions may fail too. Nothing may be sent after it.
  void finish();

 private:
  std::optional<std::string> read_line();
  std::optional<std::string> read_answer();
  void pass_on(const std::string& line);

  RtlRun run_;
  ScratchFolder folder_;
  std::optional<FileDescriptor> pins_;
  Pipe output_;
  std::optional<Process> process_;
  Watchdog watchdog_;
  std::string unread_;
  std::string error_;
  std::set<std::string> warnings_;
};

}  // namespace systole
