#include "sc_models/compute/kernel_pool.h"

#include <gtest/gtest.h>
#include <sched.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <filesystem>
#include <latch>
#include <optional>
#include <random>
#include <set>
#include <stdexcept>
#include <thread>
#include <vector>

#include "sc_models/base/error.h"

namespace systole {
namespace {

auto threads_running() {
  return std::ranges::distance(std::filesystem::directory_iterator("/proc/self/task"));
}

/// The sums, with gaps between their rows, after `run` has added a product of seeded bits to them.
std::vector<uint32_t> sums_after(DType dtype, size_t m, size_t n, size_t k, const auto& run) {
  std::mt19937 random(1);
  const auto words = [&](size_t count) {
    std::vector<uint32_t> all(count);
    // No NaN, which would hide the other terms.
    std::ranges::generate(all, [&] { return static_cast<uint32_t>(random()) & 0xBFBFBFBF; });
    return all;
  };
  const std::vector<uint32_t> a = words(m * (k + 1));
  const std::vector<uint32_t> b = words(k * (n + 2));
  std::vector<uint32_t> sums = words(m * (n + 3));
  run(MatmulArgs{dtype, m, n, k, a.data(), k + 1, b.data(), n + 2, sums.data(), n + 3, true});
  return sums;
}

TEST(KernelPool, GivesTheBitsOfOneThreadWhicheverWayItCuts) {
  KernelPool pool(3);
  const auto before = threads_running();
  for (const auto& [m, n, k] : {std::array<size_t, 3>{301, 270, 309}, {25, 1001, 1015}}) {
    for (const DType dtype : {DType::int8, DType::fp16, DType::bf16}) {
      EXPECT_TRUE(
          sums_after(dtype, m, n, k, [&](const auto& args) { pool.run({args.dtype}, args); }) ==
          sums_after(dtype, m, n, k, [](const auto& args) { MatmulKernel().run(args); }));
    }
    const MmaDatapath datapath{.method = MmaDatapath::Method::aligned_blocks, .block_length = 16};
    EXPECT_TRUE(sums_after(DType::fp16, m, n, k, [&](const auto& args) {
                  pool.run(datapath, args);
                }) == sums_after(DType::fp16, m, n, k, [&](const auto& args) {
                  MmaKernel().run(datapath, args);
                }));
  }
  EXPECT_EQ(threads_running(), before + 2);
}

TEST(KernelPool, StartsNoThreadForASmallProductOrIfItHasOnlyOne) {
  const auto before = threads_running();
  KernelPool many(8);
  sums_after(DType::fp16, 64, 64, 64, [&](const auto& args) { many.run({args.dtype}, args); });
  KernelPool one(1);
  sums_after(DType::fp16, 256, 256, 256, [&](const auto& args) { one.run({args.dtype}, args); });
  EXPECT_LE(threads_running(), before);
}

TEST(DefaultThreads, FollowTheAffinityMaskUnlessTheEnvironmentSays) {
  unsetenv("SYSTOLE_THREADS");
  std::jthread([] {
    cpu_set_t one{};
    CPU_SET(sched_getcpu(), &one);
    ASSERT_EQ(sched_setaffinity(0, sizeof one, &one), 0);
    EXPECT_EQ(default_threads(), 1);
  }).join();
  setenv("SYSTOLE_THREADS", "11", 1);
  EXPECT_EQ(default_threads(), 11);
  for (const char* bad : {"0", "-1", "1.5", "many", "257"}) {
    setenv("SYSTOLE_THREADS", bad, 1);
    EXPECT_THROW(default_threads(), InputError) << bad;
  }
  unsetenv("SYSTOLE_THREADS");
}

TEST(ThreadPool, DoesEachPartOfEachJobOnce) {
  ThreadPool pool;
  for (size_t job = 0; job < 2000; ++job) {
    std::vector<int> calls(job % 5);
    pool.run(calls.size(), [&](size_t part) { ++calls.at(part); });
    ASSERT_EQ(calls, std::vector<int>(job % 5, 1));
  }
}

TEST(ThreadPool, RunsThePartsOfEachJobSideBySide) {
  ThreadPool pool;
  for (int job = 0; job < 3; ++job) {
    std::latch together(3);
    std::array<std::thread::id, 3> threads;
    pool.run(3, [&](size_t part) {
      threads.at(part) = std::this_thread::get_id();
      together.arrive_and_wait();
    });
    EXPECT_EQ(std::set(threads.begin(), threads.end()).size(), 3);
  }
}

TEST(ThreadPool, ThrowsToTheCallerAndWorksOn) {
  ThreadPool pool;
  EXPECT_THROW(pool.run(4, [](size_t /*part*/) { throw std::length_error(""); }),
               std::length_error);
  EXPECT_NO_THROW(pool.run(4, [](size_t /*part*/) {}));
}

TEST(ThreadPool, WorksAndEndsInAForkedChild) {
  std::optional<ThreadPool> pool(std::in_place);
  pool->run(2, [](size_t /*part*/) {});
  const pid_t child = fork();
  if (child == 0) {
    int calls = 0;
    pool->run(3, [&](size_t /*part*/) { ++calls; });
    pool.reset();
    _exit(calls);
  }
  int status = 0;
  ASSERT_EQ(waitpid(child, &status, 0), child);
  EXPECT_EQ(WEXITSTATUS(status), 3);
}

}  // namespace
}  // namespace systole
