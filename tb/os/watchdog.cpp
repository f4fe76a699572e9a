#include "tb/os/watchdog.h"

#include <chrono>
#include <condition_variable>
#include <cstdio>
#include <cstdlib>
#include <mutex>

namespace systole {
namespace {

constexpr int kTimeoutSeconds = 20;

}  // namespace

Watchdog::Watchdog(std::string context)
    : context_(std::move(context)), thread_([this](const std::stop_token& stop) { watch(stop); }) {}

/// It counts its own naps, not the time, so a process that was suspended is not taken for hung.
void Watchdog::watch(const std::stop_token& stop) const {
  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable_any alarm;
  uint64_t seen = 0;
  for (int stuck_seconds = 0; stuck_seconds < kTimeoutSeconds;) {
    alarm.wait_for(lock, stop, std::chrono::seconds(1), [] { return false; });
    if (stop.stop_requested()) return;
    const uint64_t edges = edges_.load(std::memory_order_relaxed);
    stuck_seconds = edges == seen && edges % 2 == 1 ? stuck_seconds + 1 : 0;
    seen = edges;
  }
  std::fprintf(stderr, "systole: time-out: the RTL has looped within one cycle for %d s%s%s\n",
               kTimeoutSeconds, context_.empty() ? "" : ", in ", context_.c_str());
  std::_Exit(1);
}

}  // namespace systole
