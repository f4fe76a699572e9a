#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <deque>
#include <list>
#include <optional>
#include <set>
#include <thread>

#include "sc_models/base/error.h"
#include "sc_models/base/text.h"
#include "tb/explore/executor.h"
#include "tb/explore/slurm_commands.h"
#include "tb/os/file_descriptor.h"
#include "tb/os/fingerprint.h"
#include "tb/os/interruption.h"
#include "tb/os/scratch.h"

namespace systole {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

constexpr size_t kAttempts = 3;
constexpr size_t kMostArraysAtOnce = 4;
constexpr double kWantedTaskSeconds = 60;
/// Without a number of jobs, a small batch is still spread over this many tasks.
constexpr uint64_t kWantedTasks = 16;
/// NFS may go on saying for a minute that a new file is not there.
constexpr Clock::duration kFileDelay = 70s;
constexpr std::string_view kArrayPrefix = "array-";

/// Line N + 1 of `tasks` holds the items of task N. As an item ends, the last of its standard
/// error appears as ended/ITEM.STATUS. Status 143 is SIGTERM, by which Slurm ends a task: that is
/// no failure of the item's.
constexpr std::string_view kTaskScript = R"script(#!/bin/sh
folder=$1
shift
items=$(sed -n "$((SLURM_ARRAY_TASK_ID + 1))p" "$folder/tasks") || exit
errors=$folder/$SLURM_ARRAY_TASK_ID.errors
for item in $items; do
  (exec "$@" "$item" >/dev/null 2>"$errors")
  status=$?
  [ $status != 143 ] || exit $status
  tail -c 2048 "$errors" >"$errors.last" && mv "$errors.last" "$folder/ended/$item.$status" || exit
done
)script";

/// Is due often at first, for the sake of short batches, and then ever more seldom.
class Backoff {
 public:
  Backoff(Clock::duration first, Clock::duration longest) : pause_(first), longest_(longest) {}

  bool is_due() {
    if (Clock::now() < next_) return false;
    pause_ = std::min(pause_ * 5 / 4, longest_);
    next_ = Clock::now() + pause_;
    return true;
  }

 private:
  Clock::duration pause_, longest_;
  Clock::time_point next_ = Clock::now() + pause_;
};

/// One submission, with the items of which nothing has been heard yet.
struct JobArray {
  JobArray(const fs::path& parent, size_t attempt_number)
      : folder(parent / kArrayPrefix), attempt(attempt_number) {}

  ScratchFolder folder;
  size_t attempt;  ///< From 0.
  uint64_t job = 0;
  std::map<uint64_t, uint64_t> task_of_item;
  std::map<uint64_t, Clock::time_point> completed_tasks;
};

class SlurmRun {
 public:
  SlurmRun(const Batch& batch, const ExecutorOptions& options)
      : batch_(batch),
        options_(options),
        folder_(fs::canonical(batch.folder)),
        job_name_("systole-" + Fingerprint().add(folder_.string()).hex()),
        lock_(open((folder_ / "lock").c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666),
              "cannot write in " + printable(folder_.string())),
        most_tasks_(slurm::most_tasks_an_array()) {
    // Some shared file systems have no locks, which is no reason to refuse them.
    if (flock(lock_.number(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
      throw std::runtime_error("another run is using " + printable(folder_.string()));
    }
    clear_earlier_run();
    waiting_.front().assign(batch.items.begin(), batch.items.end());
  }

  void run() {
    Backoff look_at_files(100ms, 3s);
    Backoff ask_slurm(500ms, 30s);
    while (submit_waiting()) {
      std::this_thread::sleep_for(50ms);
      throw_if_interrupted();
      if (ask_slurm.is_due()) {
        find_lost_items();
      } else if (look_at_files.is_due()) {
        collect();
      }
      arrays_.remove_if([](const JobArray& array) { return array.task_of_item.empty(); });
    }
  }

  void cancel() const {
    try {
      slurm::cancel_jobs(job_name_);
    } catch (const std::runtime_error& error) {
      batch_.on_notice(
          fmt::format("jobs may be left; try scancel --name={}. {}", job_name_, error.what()));
    }
  }

 private:
  void clear_earlier_run() const {
    slurm::cancel_jobs(job_name_);
    for (const fs::directory_entry& entry : fs::directory_iterator(folder_)) {
      std::error_code still_in_use;
      if (entry.path().filename().string().starts_with(kArrayPrefix)) {
        fs::remove_all(entry.path(), still_in_use);
      }
    }
  }

  /// Returns whether anything is under way.
  bool submit_waiting() {
    // Slurm throttles each array by itself, so `jobs` holds only while there is one.
    const size_t most_arrays = options_.jobs == 0 ? kMostArraysAtOnce : 1;
    for (size_t attempt = 0; attempt < kAttempts; ++attempt) {
      while (!waiting_[attempt].empty() && arrays_.size() < most_arrays) submit(attempt);
    }
    return !arrays_.empty();
  }

  /// Packs shrink with each attempt, in case they were too long for a time limit. In the last an
  /// item is alone, so that it cannot fail for another's fault.
  uint64_t items_a_task(size_t attempt) const {
    if (attempt + 1 == kAttempts) return 1;
    uint64_t items = options_.items_a_task;
    if (items == 0) {
      const uint64_t tasks = options_.jobs == 0 ? kWantedTasks : options_.jobs;
      const uint64_t fair_share = (batch_.items.size() + tasks - 1) / tasks;
      items = static_cast<uint64_t>(std::min(kWantedTaskSeconds / batch_.guessed_item_seconds,
                                             static_cast<double>(fair_share)));
    }
    return std::max<uint64_t>(attempt == 0 ? items : items / 4, 1);
  }

  void submit(size_t attempt) {
    JobArray& array = arrays_.emplace_back(folder_, attempt);
    std::deque<uint64_t>& waiting = waiting_[attempt];
    const uint64_t pack = items_a_task(attempt);
    std::string lines;
    uint64_t tasks = 0;
    for (; tasks < most_tasks_ && !waiting.empty(); ++tasks) {
      for (uint64_t i = 0; i < pack && !waiting.empty(); ++i, waiting.pop_front()) {
        array.task_of_item[waiting.front()] = tasks;
        lines += fmt::format("{} ", waiting.front());
      }
      lines += '\n';
    }
    array.folder.write("tasks", lines);
    fs::create_directory(array.folder.path() / "ended");

    std::vector<std::string> words{array.folder.write("task.sh", kTaskScript), array.folder.path()};
    words.insert(words.end(), batch_.command.begin(), batch_.command.end());
    array.job =
        slurm::submit_array({job_name_, tasks, options_.jobs, options_.sbatch_options, words});
    batch_.on_notice(fmt::format("{} Slurm job {}: {} {} of up to {}{}",
                                 attempt == 0 ? "submitted" : "resubmitted lost work as", array.job,
                                 tasks, tasks == 1 ? "task" : "tasks", pack,
                                 pack == 1 ? " item" : " items"));
  }

  void collect() {
    for (JobArray& array : arrays_) {
      for (const fs::path& file : fs::directory_iterator(array.folder.path() / "ended")) {
        const auto item = parse_whole_number(file.stem().string());
        if (!item || !array.task_of_item.contains(*item)) continue;
        const int status = std::stoi(file.extension().string().substr(1));
        const bool has_result = batch_.has_result(*item);
        if (!has_result && status == 0) continue;  // It may be slow to show here.
        array.task_of_item.erase(*item);
        batch_.on_end(*item, has_result ? "" : failure_reason(status, read_bytes(file)));
        fs::remove(file);
      }
    }
  }

  void find_lost_items() {
    auto states = task_states();
    collect();  // Only now, so as to have all that was left by the tasks that have ended.
    if (!states) return;
    for (JobArray& array : arrays_) {
      for (auto next = array.task_of_item.begin(); next != array.task_of_item.end();) {
        const auto [item, task] = *next++;
        const slurm::TaskState& now = (*states)[{array.job, task}];
        explain_wait(array.job, now);
        if (!now.has_ended() || (now.state == "COMPLETED" && may_show_late(array, task))) continue;
        array.task_of_item.erase(item);
        settle(item, array, task, now.state);
      }
    }
  }

  void explain_wait(uint64_t job, const slurm::TaskState& task) {
    if (task.can_never_start()) {
      throw std::runtime_error(
          fmt::format("Slurm job {} can never start: {}. Change what --sbatch asks for", job,
                      printable(task.reason)));
    }
    if (told_reasons_.insert(task.reason).second)
      batch_.on_notice(fmt::format("Slurm job {} is pending: {}", job, printable(task.reason)));
  }

  static bool may_show_late(JobArray& array, uint64_t task) {
    return Clock::now() - array.completed_tasks.emplace(task, Clock::now()).first->second <
           kFileDelay;
  }

  /// For an item whose task has ended without word of it.
  void settle(uint64_t item, const JobArray& array, uint64_t task, const std::string& state) {
    if (batch_.has_result(item)) {
      batch_.on_end(item, "");
    } else if (state == "COMPLETED") {
      batch_.on_end(item, failure_reason(0, ""));
    } else if (array.attempt + 1 < kAttempts) {
      waiting_[array.attempt + 1].push_back(item);
    } else {
      batch_.on_end(
          item, fmt::format("lost {} times, last in Slurm task {}_{} ({}){}", kAttempts, array.job,
                            task, state, state == "FAILED" ? "; can every node write --out?" : ""));
    }
  }

  /// Nothing while Slurm does not answer, which says nothing about the jobs.
  std::optional<std::map<slurm::TaskId, slurm::TaskState>> task_states() {
    try {
      auto states = slurm::task_states(job_name_);
      slurm_answers_ = true;
      return states;
    } catch (const std::runtime_error& error) {
      throw_if_interrupted();
      if (slurm_answers_) batch_.on_notice(fmt::format("still waiting, though {}", error.what()));
      slurm_answers_ = false;
      return std::nullopt;
    }
  }

  const Batch& batch_;
  const ExecutorOptions& options_;
  fs::path folder_;
  std::string job_name_;
  FileDescriptor lock_;
  uint64_t most_tasks_;
  std::array<std::deque<uint64_t>, kAttempts> waiting_;
  std::list<JobArray> arrays_;
  /// At first those that say nothing. JobArrayTaskLimit is the user's own --jobs.
  std::set<std::string> told_reasons_{"", "None", "JobArrayTaskLimit"};
  bool slurm_answers_ = true;
};

void check_sbatch_option(const std::string& option) {
  // sbatch would take any other word for the script.
  if (!option.starts_with('-') || option == "-" || option == "--") {
    throw InputError("--sbatch takes an option with its value, as in --sbatch=--time=30, not " +
                     in_quotes(option));
  }
  const std::string name = option.substr(0, option.starts_with("--") ? option.find('=') : 2);
  constexpr std::array kUnfollowable{"--clusters", "--cluster", "-M", "--wait", "-W", "--wrap"};
  if (std::ranges::find(kUnfollowable, name) != kUnfollowable.end()) {
    throw InputError(fmt::format("--sbatch: with {} the jobs could not be followed", name));
  }
}

}  // namespace

void execute_on_slurm(const Batch& batch, const ExecutorOptions& options) {
  std::ranges::for_each(options.sbatch_options, check_sbatch_option);
  fs::create_directories(batch.folder);
  std::optional<SlurmRun> run;
  try {
    run.emplace(batch, options).run();
  } catch (...) {
    if (run) run->cancel();
    throw_if_interrupted();  // Ctrl-C also ends a running sbatch, which is then not to blame.
    throw;
  }
}

}  // namespace systole
