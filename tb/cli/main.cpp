#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <exception>
#include <new>

#include "sc_models/base/error.h"
#include "sc_models/compute/array_pins.h"
#include "tb/cli/command_line.h"
#include "tb/explore/point.h"
#include "tb/explore/spread_regression.h"
#include "tb/os/output_file.h"

namespace {

int fail(systole::ExitStatus status, const char* message) {
  std::fprintf(stderr, "systole: %s\n", message);
  return status;
}

/// A shell stops its script or loop only if the signal itself ends the program.
int end_by_interrupt(const char* message) {
  std::fprintf(stderr, "systole: %s\n", message);
  std::signal(SIGINT, SIG_DFL);
  std::raise(SIGINT);
  return 128 + SIGINT;
}

void on_interrupt(int signal) {
  constexpr std::string_view kMessage = "\nsystole: interrupted\n";
  systole::remove_pending_files();
  [[maybe_unused]] const ssize_t written = ::write(STDERR_FILENO, kMessage.data(), kMessage.size());
  std::signal(signal, SIG_DFL);
  std::raise(signal);
}

/// For the program that a user started, and not for the parts that it starts in turn.
void explain_signals() {
  // The write then fails, and says so. Unlike SIG_IGN, a handler is not passed on to tools.
  std::signal(SIGPIPE, [](int /*signal*/) {});
  for (const int signal : {SIGINT, SIGTERM, SIGHUP}) {
    if (std::signal(signal, on_interrupt) == SIG_IGN) std::signal(signal, SIG_IGN);
  }
}

}  // namespace

int main(int argc, char** argv) {
  // Past a limit on file size a write should fail, so that its partial file is cleared away.
  std::signal(SIGXFSZ, SIG_IGN);
  try {
    if (argc == 4 && argv[1] == systole::kRegressionPartFlag) {
      systole::run_regression_part(argv[2], std::stoull(argv[3]));
      return systole::kDone;
    }
    if (argc == 4 && argv[1] == systole::kSweepPointFlag) {
      systole::run_point(argv[2], std::stoull(argv[3]));
      return systole::kDone;
    }
    explain_signals();
    return systole::execute(argc, argv);
  } catch (const systole::InputError& error) {
    return fail(systole::kBadInput, error.what());
  } catch (const systole::ArrayError& error) {
    return fail(systole::kCheckFailed, error.what());
  } catch (const systole::Interrupted& interruption) {
    return end_by_interrupt(interruption.what());
  } catch (const std::bad_alloc&) {
    return fail(systole::kFailure, "this computer ran out of memory");
  } catch (const std::exception& error) {
    return fail(systole::kFailure, error.what());
  }
}
