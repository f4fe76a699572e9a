#pragma once

#include <atomic>
#include <cstdint>
#include <string>
#include <thread>

namespace systole {

/// RTL that loops without a clock never returns from its evaluation, and cannot be interrupted.
/// This ends the process, with a time-out message and exit status 1, when one call takes too long.
class Watchdog {
 public:
  /// `context`, if any, goes into the message.
  explicit Watchdog(std::string context);

  /// Call as each watched call begins, and as it ends.
  void toggle() {
    edges_.store(edges_.load(std::memory_order_relaxed) + 1, std::memory_order_relaxed);
  }

 private:
  void watch(const std::stop_token& stop) const;

  std::string context_;
  std::atomic<uint64_t> edges_ = 0;  ///< Odd during a call.
  std::jthread thread_;
};

}  // namespace systole
