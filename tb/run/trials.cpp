#include "tb/run/trials.h"

#include <algorithm>
#include <optional>

#include "tb/metrics/advice.h"
#include "tb/metrics/changes.h"
#include "tb/metrics/figures.h"
#include "tb/run/run.h"

namespace systole {
namespace {

// The budget of brief advice. It counts work and not time, so that results are the same on any
// computer. An effort of 2^30 takes the simulator a second or two.
constexpr uint64_t kMostEffort = uint64_t{1} << 32;
constexpr uint64_t kSlightEffort = uint64_t{1} << 27;
constexpr size_t kMostTrials = 4;

/// While trials cost next to nothing, a near rival of the best so far gets one. After that, a
/// change must promise much more than the best has given.
bool is_worth_a_trial(const Change& change, size_t trials, double best_saving, uint64_t effort) {
  if (trials == kMostTrials || effort > kMostEffort / (trials + 1)) return false;
  const double bar = effort * (trials + 1) <= kSlightEffort ? 0.8 : 1.5;
  return trials == 0 || change.promise > std::max(bar * best_saving, kLeastSaving);
}

/// All fidelities agree in their cycles, and so the quickest will do.
RunOptions trial_options(const RunOptions& asked) {
  RunOptions options = asked;
  options.simulation = {.timing_only = true};
  options.rtl_layers.clear();
  options.verify = options.accuracy = false;
  options.labels_path.clear();
  options.advice = Advice::none;
  options.on_notice = {};
  if (!asked.may_extrapolate()) options.sample_bytes.reset();
  return options;
}

/// Nothing if the workload cannot run there, as with a pinned tiling that no longer fits. Raises
/// `effort` to its own.
std::optional<Trial> try_change(const PreparedWorkload& prepared, const Change& change,
                                const RunOptions& asked, uint64_t& effort) {
  RunOptions options = trial_options(asked);
  if (asked.on_progress) {
    options.on_progress = [&](const std::string& /*layer*/, double share) {
      asked.on_progress("trying " + change.assignment + ", for --advice", share);
    };
  }
  try {
    if (asked.simulation.fidelity != Fidelity::tile || asked.simulation.uses_rtl())
      require_output_stationary(change.device);
    const RunResult result = run(prepared, change.device, options);
    effort = std::max(effort, result.effort);
    const Figures total = total_figures(result);
    return Trial{change.assignment, change.part, total.counters.cycles, total.energy_pj.total(),
                 area_mm2(change.device).total()};
  } catch (const InputError&) {
    return std::nullopt;
  }
}

}  // namespace

std::vector<Trial> try_changes(PreparedWorkload prepared, const RunResult& finished) {
  prepared.routing = finished.routing;
  const RunOptions& options = finished.options;
  // Trials are of the fast model, and would pass off its difference from this run as a saving.
  const SimulationOptions& simulation = options.simulation;
  if (simulation.uses_core() && options.advice != Advice::all &&
      (!simulation.rtl_folder.empty() || !simulation.rtl_layers.empty()))
    return {};
  const uint64_t cycles = total_figures(finished).counters.cycles;
  std::vector<Trial> trials;
  double best_saving = 0;
  uint64_t effort = finished.effort;
  // More cores widen many parts at once, which tells little of the limit, and the tuner may take
  // ten times as long over them as the run took. So brief advice leaves them as a last resort.
  const auto keeps_cores = [&](const Change& change) {
    return change.device.cores == finished.device.cores;
  };
  std::vector<Change> changes = changes_to(finished);
  std::stable_partition(changes.begin(), changes.end(), keeps_cores);
  for (const Change& change : changes) {
    const bool is_likely = is_worth_a_trial(change, trials.size(), best_saving, effort) &&
                           (keeps_cores(change) || best_saving < kLeastSaving);
    if (!is_likely && options.advice != Advice::all) continue;
    if (const std::optional<Trial> trial = try_change(prepared, change, options, effort)) {
      trials.push_back(*trial);
      best_saving = std::max(best_saving, 1 - ratio(trial->cycles, cycles));
    }
  }
  std::ranges::stable_sort(trials, {}, &Trial::cycles);
  return trials;
}

}  // namespace systole
