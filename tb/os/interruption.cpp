#include "tb/os/interruption.h"

#include <atomic>

namespace systole {
namespace {

std::atomic<bool> interrupted = false;

}  // namespace

DeferredInterrupts::DeferredInterrupts() {
  interrupted = false;
  struct sigaction action {};
  action.sa_handler = [](int /*signal*/) { interrupted = true; };
  action.sa_flags = SA_RESTART;
  sigaction(SIGINT, &action, &earlier_interrupt_);
  sigaction(SIGTERM, &action, &earlier_terminate_);
}

DeferredInterrupts::~DeferredInterrupts() {
  sigaction(SIGINT, &earlier_interrupt_, nullptr);
  sigaction(SIGTERM, &earlier_terminate_, nullptr);
}

void throw_if_interrupted(const char* message) {
  if (interrupted) throw Interrupted(message);
}

}  // namespace systole
