#pragma once

#include <optional>
#include <string>
#include <vector>

#include "tb/cosim/test_plan.h"
#include "tb/cosim/testbench.h"
#include "tb/verilated/code_coverage.h"

namespace systole {

inline constexpr uint64_t kMostSeeds = 10000;

struct RegressionRequest {
  RtlSources sources;
  std::vector<RtlParameters> arrays = planned_arrays();
  /// An array's name, a test's, or ARRAY/TEST with shell wildcards. Empty for all.
  std::string only;
  uint64_t first_seed = 1;
  uint64_t seeds = 1;
  unsigned jobs = 1;
  bool code_coverage = false;
  bool stop_at_first_failure = false;
  Waves waves;  ///< Only where one case is left.
  /// A finished build of the one array, to use in place of `sources`.
  std::filesystem::path library;
  BuildProgress on_build;
  WarningListener on_warning;  ///< As in BuildOptions and RtlRun, for each array and each case.
  std::function<void(const std::string& activity, double share)> on_progress;
};

/// One test on one array with one seed, which is all that it depends on.
struct CaseResult {
  std::string array, test;
  uint64_t seed;
  std::string failure;
  double seconds = 0;
};

struct RegressionResult {
  std::vector<CaseResult> cases;  ///< Those that ran, in the plan's order.
  uint64_t cycles_compared = 0;
  uint64_t macs_checked = 0;
  FunctionalCoverage functional;
  std::optional<CodeCoverage> code;

  size_t failed() const;
  Covered bins() const;
};

/// Throws InputError if the request selects nothing, or the RTL does not compile.
RegressionResult run_regression(const RegressionRequest& request);

/// Consecutive seeds of one test on one array, with that array's build.
struct RegressionPart {
  RtlParameters array;
  std::string test;
  uint64_t first_seed, seeds;
  std::filesystem::path library;
};

/// Builds the request's arrays and cuts its cases into parts, in the plan's order, but runs none.
/// Throws as run_regression() does.
std::vector<RegressionPart> build_parts(const RegressionRequest& request, uint64_t most_seeds);

}  // namespace systole
