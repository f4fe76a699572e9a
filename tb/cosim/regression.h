#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "tb/cosim/regression_plan.h"

namespace systole {

inline constexpr uint64_t kMostSeeds = 10000;

struct RegressionRequest {
  RtlSources sources;
  std::vector<Dut> duts;
  /// A design's name, a test's, or DESIGN/TEST with shell wildcards. Empty for all.
  std::string only;
  uint64_t first_seed = 1;
  uint64_t seeds = 1;
  unsigned jobs = 1;
  bool code_coverage = false;
  bool stop_at_first_failure = false;
  Waves waves;  ///< Only where one case is left.
  BuildProgress on_build;
  WarningListener on_warning;  ///< As in BuildOptions and RtlRun, for each design and each case.
  std::function<void(const std::string& activity, double share)> on_progress;
};

/// One test on one design with one seed, which is all that it depends on.
struct CaseResult {
  std::string array, test;
  uint64_t seed;
  std::string failure;
  double seconds = 0;
};

struct RegressionResult {
  std::vector<CaseResult> cases;  ///< Those that ran, in the plan's order.
  std::set<std::string> skipped;  ///< The optional designs that could not be run.
  uint64_t cycles_compared = 0;
  uint64_t macs_checked = 0;
  std::optional<int64_t> latency_cycles;  ///< The most of any black box.
  Bins functional;
  std::optional<CodeCoverage> code;

  void add(const RegressionResult& more);
  size_t failed() const;
  Covered bins() const;
  /// Throws InputError if everything was skipped, since that is no pass.
  void require_a_case() const;
};

/// Throws InputError if the request selects nothing, or the RTL does not compile.
RegressionResult run_regression(const RegressionRequest& request);

/// Consecutive seeds of one test on one design, with that design's build.
struct RegressionPart {
  Dut dut;
  std::string test;
  uint64_t first_seed, seeds;
  std::filesystem::path built;
};

std::string name_of(const Dut& dut);

/// Builds the request's designs and cuts its cases into parts, in the plan's order, but runs none.
/// `result` learns which were skipped. Throws as run_regression() does.
std::vector<RegressionPart> build_parts(const RegressionRequest& request, uint64_t most_seeds,
                                        RegressionResult& result);
/// The part takes the place of the request's sources and cases.
RegressionResult run_part(RegressionRequest request, const RegressionPart& part);

}  // namespace systole
