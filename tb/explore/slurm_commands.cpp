#include "tb/explore/slurm_commands.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <optional>
#include <sstream>
#include <stdexcept>

#include "sc_models/base/text.h"
#include "tb/os/process.h"

namespace systole::slurm {
namespace {

/// A user's standing filters would hide our jobs, which would then seem lost or be left running.
constexpr std::array kFilterVariables{"SQUEUE_ACCOUNT",    "SQUEUE_LICENSES", "SQUEUE_PARTITION",
                                      "SQUEUE_QOS",        "SCANCEL_ACCOUNT", "SCANCEL_BATCH",
                                      "SCANCEL_PARTITION", "SCANCEL_QOS",     "SCANCEL_INTERACTIVE",
                                      "SCANCEL_STATE",     "SCANCEL_WCKEY",   "SBATCH_WAIT"};

std::string output_of(const std::vector<std::string>& words) {
  constexpr int kNotFound = 127;
  std::vector<std::string> command{"/usr/bin/env"};
  for (const char* variable : kFilterVariables) command.insert(command.end(), {"-u", variable});
  command.insert(command.end(), words.begin(), words.end());
  Finished finished = run_process(command);
  if (finished.status == 0) return std::move(finished.out);
  if (finished.status == kNotFound) {
    throw std::runtime_error(fmt::format(
        "cannot run {}: --executor slurm needs sbatch, squeue, scancel and scontrol on PATH",
        words.front()));
  }
  std::string message = words.front() + " failed";
  std::istringstream lines(finished.err);
  for (std::string line; std::getline(lines, line);) message += "\n  " + printable(line);
  throw std::runtime_error(message);
}

/// The first number after `key`.
std::optional<uint64_t> setting(const std::string& config, std::string_view key) {
  const size_t digit = config.find_first_of("0123456789", config.find(key));
  if (digit == std::string::npos) return std::nullopt;
  return std::strtoull(&config[digit], nullptr, 10);
}

std::string own_jobs() { return fmt::format("--user={}", getuid()); }

}  // namespace

uint64_t most_tasks_an_array() {
  constexpr uint64_t kSlurmDefault = 1001;
  const std::string config = output_of({"scontrol", "show", "config"});
  const uint64_t size = setting(config, "\nMaxArraySize").value_or(kSlurmDefault);
  const uint64_t tasks = std::min(size, setting(config, "max_array_tasks=").value_or(size));
  if (tasks == 0) throw std::runtime_error("this cluster allows no job arrays: MaxArraySize is 0");
  return tasks;
}

uint64_t submit_array(const ArrayRequest& request) {
  const std::string throttle =
      request.tasks_at_once == 0 ? "" : fmt::format("%{}", request.tasks_at_once);
  std::vector<std::string> words{"sbatch", "--output=/dev/null"};
  words.insert(words.end(), request.options.begin(), request.options.end());
  // The last of a repeated option counts, so the user's cannot undo these.
  words.insert(words.end(), {"--no-requeue", "--parsable", "--job-name=" + request.name,
                             fmt::format("--array=0-{}{}", request.tasks - 1, throttle)});
  words.insert(words.end(), request.script_and_arguments.begin(),
               request.script_and_arguments.end());

  const std::string output = output_of(words);
  std::istringstream lines(output);  // A site's wrapper may print more than the number.
  for (std::string line; std::getline(lines, line);) {
    if (const auto job = parse_whole_number(line.substr(0, line.find(';')))) return *job;
  }
  throw std::runtime_error("sbatch gave no job's number, but " + in_quotes(output));
}

std::map<TaskId, TaskState> task_states(const std::string& name) {
  std::istringstream lines(output_of({"squeue", own_jobs(), "--name=" + name, "--all", "--array",
                                      "--states=all", "--noheader", "--format=%F %K %T %P %r"}));
  std::map<TaskId, TaskState> states;
  for (std::string line; std::getline(lines, line);) {
    uint64_t job = 0;
    uint64_t index = 0;
    TaskState task;
    std::istringstream words(line);
    if (!(words >> job >> index >> task.state >> task.partitions)) continue;
    if (task.state == "PENDING") std::getline(words >> std::ws, task.reason);
    states[{job, index}] = task;
  }
  return states;
}

bool TaskState::has_ended() const {
  constexpr std::array kFinal{"BOOT_FAIL", "CANCELLED",     "COMPLETED", "DEADLINE", "FAILED",
                              "NODE_FAIL", "OUT_OF_MEMORY", "PREEMPTED", "TIMEOUT",  "GONE"};
  return std::ranges::find(kFinal, state) != kFinal.end();
}

bool TaskState::can_never_start() const {
  if (partitions.find(',') != std::string::npos) return false;  // The reason may be of only one.
  constexpr std::array kLasting{"BadConstraints", "DependencyNeverSatisfied", "PartitionConfig",
                                "PartitionTimeLimit"};
  // The limits on one job have names such as QOSMaxWallDurationPerJobLimit.
  return std::ranges::find(kLasting, reason) != kLasting.end() ||
         reason.find("PerJob") != std::string::npos;
}

void cancel_jobs(const std::string& name) {
  output_of({"scancel", "--quiet", own_jobs(), "--name=" + name});
}

}  // namespace systole::slurm
