#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <string>
#include <vector>

#include "tb/os/interruption.h"

namespace systole {

/// Independent items of work. Each is one process, which leaves its result on disk, whole or not
/// at all.
struct Batch {
  /// An item's number is appended as the last word. No shell ever parses these.
  std::vector<std::string> command;
  std::vector<uint64_t> items;
  /// The executor's own, to keep its state in. On a cluster every node must see it.
  std::filesystem::path folder;
  std::function<bool(uint64_t item)> has_result;
  /// Called once for each item, in the caller's thread. `failure` is empty if it has a result, and
  /// otherwise says how its process ended.
  std::function<void(uint64_t item, const std::string& failure)> on_end;
  std::function<void(const std::string&)> on_notice;
  /// Roughly how long one item takes.
  double guessed_item_seconds = 1;
};

struct ExecutorOptions {
  enum class Kind : uint8_t { local, slurm };

  Kind kind = Kind::local;
  unsigned jobs = 0;  ///< At once. 0 means every core here, or as many as Slurm allows.
  /// For Slurm: 0 packs short items by their guessed time.
  uint64_t items_a_task = 0;
  std::vector<std::string> sbatch_options;  ///< Such as "--partition=long".
};

/// Returns when every item has ended. Throws Interrupted, or std::runtime_error if a tool is
/// missing or refuses. An exception from a callback stops what is running, and passes through.
void execute(const Batch& batch, const ExecutorOptions& options);

// What execute() is made of.

/// One child process an item, `jobs` at once. No child outlives the call, or this process.
void execute_locally(const Batch& batch, unsigned jobs);
/// Runs the items as job arrays. The jobs are named after the batch's folder, which one call holds
/// at a time; so any of that name that it finds were left by a run that was killed, and it cancels
/// them. It cancels its own if it ends by an exception.
void execute_on_slurm(const Batch& batch, const ExecutorOptions& options);
/// One line on why a process left no result. `status` is its exit status, or 128 plus the signal.
std::string failure_reason(int status, std::string_view standard_error);

}  // namespace systole
