#include "sc_models/base/thread_pool.h"

#include <fmt/core.h>
#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <system_error>
#include <tuple>

#include "sc_models/base/error.h"
#include "sc_models/base/text.h"

namespace systole {
namespace {

/// A block that fits an SRAM is seldom worth cutting further.
constexpr unsigned kMostDefaultThreads = 8;
constexpr int64_t kMostThreads = 256;

/// Waits until `is_ready(value)`, and returns that value.
int await(const std::atomic<int>& watched, bool (*is_ready)(int)) {
  int value = watched;
  for (; !is_ready(value); value = watched) watched.wait(value);
  return value;
}

}  // namespace

unsigned available_cores() {
  cpu_set_t cores{};
  return sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : 1;
}

unsigned default_threads() {
  const char* text = std::getenv("SYSTOLE_THREADS");
  if (text == nullptr || *text == '\0') return std::min(available_cores(), kMostDefaultThreads);
  const int64_t threads = parse_whole_number(text).value_or(0);
  if (threads < 1 || threads > kMostThreads) {
    throw InputError(fmt::format("SYSTOLE_THREADS must be a whole number from 1 to {}, not {}",
                                 kMostThreads, in_quotes(text)));
  }
  return static_cast<unsigned>(threads);
}

ThreadPool::~ThreadPool() {
  untaken_ = kStop;
  untaken_.notify_all();
  if (process_ == getpid()) return;
  // After a fork they are not there to be joined.
  for (std::unique_ptr<std::jthread>& thread : threads_) std::ignore = thread.release();
}

void ThreadPool::run(size_t parts, const Work& work) {
  if (parts > threads_.size() + 1) grow_to(parts - 1);
  work_ = &work;
  failures_.assign(parts, nullptr);
  unfinished_ = static_cast<int>(parts);
  untaken_ = static_cast<int>(parts);
  untaken_.notify_all();
  take_parts();
  await(unfinished_, [](int left) { return left == 0; });
  for (const std::exception_ptr& failure : failures_) {
    if (failure) std::rethrow_exception(failure);
  }
}

void ThreadPool::grow_to(size_t threads) {
  if (threads_.empty()) process_ = getpid();
  if (process_ != getpid()) return;
  threads_.reserve(threads);
  try {
    while (threads_.size() < threads) {
      threads_.push_back(std::make_unique<std::jthread>([this] { help(); }));
    }
  } catch (const std::system_error&) {
    return;  // The system allows no more, and fewer will do.
  }
}

void ThreadPool::help() {
  while (await(untaken_, [](int left) { return left != 0; }) != kStop) take_parts();
}

void ThreadPool::take_parts() {
  for (int left = untaken_; left > 0; left = untaken_) {
    if (!untaken_.compare_exchange_weak(left, left - 1)) continue;
    try {
      (*work_)(left - 1);
    } catch (...) {
      failures_[left - 1] = std::current_exception();
    }
    if (--unfinished_ == 0) unfinished_.notify_one();
  }
}

void in_parallel(size_t count, unsigned jobs, const ThreadPool::Work& work) {
  std::atomic<size_t> next = 0;
  ThreadPool().run(std::min<size_t>(std::max(jobs, 1U), count), [&](size_t /*thread*/) {
    try {
      for (size_t index = next++; index < count; index = next++) work(index);
    } catch (...) {
      next = count;
      throw;
    }
  });
}

}  // namespace systole
