#pragma once

#include <csignal>
#include <stdexcept>

namespace systole {

/// Ctrl-C or SIGTERM came. What was running has been stopped, and finished results stay.
class Interrupted : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// While one lives, SIGINT and SIGTERM do not end the process: they wait for
/// throw_if_interrupted().
class DeferredInterrupts {
 public:
  DeferredInterrupts();
  ~DeferredInterrupts();
  DeferredInterrupts(const DeferredInterrupts&) = delete;
  DeferredInterrupts& operator=(const DeferredInterrupts&) = delete;

 private:
  struct sigaction earlier_interrupt_ {};
  struct sigaction earlier_terminate_ {};
};

/// Throws Interrupted if a deferred signal has come.
void throw_if_interrupted(
    const char* message = "interrupted; the same command resumes where this one stopped");

}  // namespace systole
