#pragma once

#include <functional>
#include <string>
#include <vector>

#include "tb/explore/executor.h"
#include "tb/explore/sweep_folder.h"
#include "tb/explore/sweep_plan.h"
#include "tb/report/sweep_summary.h"

namespace systole {

/// The command that runs a point. Its words are the plan's file and the point's number.
inline constexpr const char* kSweepPointCommand = "sweep-point";

struct Sweep {
  std::string device_name;
  SweepPlan plan;
  std::vector<Limit> constraints;  ///< A point that breaks one is infeasible.
  std::vector<std::string> notes;  ///< For the summary.
};

struct SweepListener {
  /// Counts the points that have to be simulated; first with none ended.
  std::function<void(uint64_t ended, uint64_t all)> on_progress;
  std::function<void(const std::string&)> on_notice, on_warning;
};

struct SweepOutcome {
  SweepSummary summary;
  uint64_t reused = 0;         ///< From earlier sweeps into the folder.
  uint64_t simulated = 0;      ///< Or tried. The rest were infeasible at sight.
  DeviceConfig base_device{};  ///< Before any key is varied.
};

/// Runs the points for which the folder has no figures, each as a process of this program.
/// The plan must be valid. Throws what execute() throws.
SweepOutcome run_sweep(const Sweep& sweep, const SweepFolder& folder,
                       const ExecutorOptions& executor, const SweepListener& listener);

}  // namespace systole
