#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

// Slurm's own programs. A failure throws std::runtime_error with their words.
namespace systole::slurm {

/// A job's number, and an index in its array.
using TaskId = std::pair<uint64_t, uint64_t>;

uint64_t most_tasks_an_array();

struct ArrayRequest {
  std::string name;
  uint64_t tasks = 1;
  unsigned tasks_at_once = 0;  ///< 0 for no limit.
  std::vector<std::string> options;
  std::vector<std::string> script_and_arguments;
};

/// Returns the job's number. Its tasks count from 0.
uint64_t submit_array(const ArrayRequest& request);

struct TaskState {
  std::string state = "GONE";  ///< Such as "RUNNING". The default is for one that Slurm forgot.
  std::string partitions;      ///< That it may run in, by commas.
  std::string reason;          ///< For which it is pending, such as "Priority".

  bool has_ended() const;
  /// It is pending for what it asked for, and no other job's end can change that.
  bool can_never_start() const;
};

/// Of this user's tasks of that name that Slurm still remembers.
std::map<TaskId, TaskState> task_states(const std::string& name);

/// Cancels this user's jobs of that name, if there are any.
void cancel_jobs(const std::string& name);

}  // namespace systole::slurm
