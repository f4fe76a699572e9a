#pragma once

#include <sys/types.h>

#include <atomic>
#include <cstddef>
#include <exception>
#include <functional>
#include <memory>
#include <thread>
#include <vector>

namespace systole {

/// The cores that this process may use.
unsigned available_cores();
/// `$SYSTOLE_THREADS`, or else the available cores up to 8. Throws InputError for a bad value.
unsigned default_threads();

/// Threads that help their owner with jobs of some tens of microseconds or more. They start when a
/// job first needs them, and sleep between jobs. The owner takes whatever
/// they have not begun, so a busy computer, or a fork that has lost them, only costs speed.
class ThreadPool {
 public:
  using Work = std::function<void(size_t part)>;

  ThreadPool() = default;
  ThreadPool(const ThreadPool&) = delete;
  ThreadPool& operator=(const ThreadPool&) = delete;
  ~ThreadPool();

  /// Calls `work` for 0 to `parts` − 1, on as many threads with the caller's, and returns when all
  /// are done. If a call throws, that is thrown again here. One thread at a time may call it.
  void run(size_t parts, const Work& work);

 private:
  static constexpr int kStop = -1;

  void grow_to(size_t threads);
  void help();
  void take_parts();

  const Work* work_ = nullptr;
  std::vector<std::exception_ptr> failures_;  // One a part.
  std::atomic<int> untaken_ = 0;              // Parts, or kStop.
  std::atomic<int> unfinished_ = 0;
  std::vector<std::unique_ptr<std::jthread>> threads_;
  pid_t process_ = 0;  // That they run in.
};

/// Calls `work` for 0 to `count` − 1, in that order, on up to `jobs` threads. After an exception no
/// further call begins, and it is thrown again here.
void in_parallel(size_t count, unsigned jobs, const ThreadPool::Work& work);

}  // namespace systole
