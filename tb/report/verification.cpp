#include "tb/report/verification.h"

#include <fmt/core.h>

#include <cmath>

#include "tb/report/columns.h"
#include "tb/report/junit.h"

namespace systole {
namespace {

/// A table lists this many failures or coverage holes; JSON has all.
constexpr size_t kListed = 10;

std::string replay_of(const RegressionReport& report, const CaseResult& ran) {
  return fmt::format("{} --only {}/{} --seed {}", report.replay_start, ran.array, ran.test,
                     ran.seed);
}

std::vector<std::pair<std::string, Covered>> coverages(const RegressionResult& result) {
  std::vector<std::pair<std::string, Covered>> kinds{{"functional", result.bins()}};
  if (result.code) {
    kinds.emplace_back("line", result.code->lines());
    kinds.emplace_back("toggle", result.code->toggles());
  }
  return kinds;
}

std::string list_failures(const RegressionReport& report) {
  std::string text;
  size_t listed = 0;
  for (const CaseResult& ran : report.result.cases) {
    if (ran.failure.empty()) continue;
    if (listed++ == kListed)
      return text + fmt::format("and {} more\n\n", report.result.failed() - kListed);
    text += fmt::format("FAILED {}/{}, seed {}: {}\n  reproduce with: {}\n\n", ran.array, ran.test,
                        ran.seed, ran.failure, replay_of(report, ran));
  }
  return text;
}

}  // namespace

std::string cosim_table(const CosimReport& report) {
  const TestOutcome& outcome = report.outcome;
  return fmt::format("cosim {} in {} on the {} array\n\n", describe(report.shape),
                     info(report.dtype).name, report.array.name()) +
         columns({{"compute cycles", grouped(outcome.busy_cycles)},
                  {"cycles compared",
                   grouped(outcome.cycles_compared) + ", every output and accumulator"},
                  {"mismatches", outcome.failure.empty() ? "0" : "1, at which it stopped"}},
                 "<<");
}

Json cosim_json(const CosimReport& report) {
  const TestOutcome& outcome = report.outcome;
  Json body{{"compute_cycles", outcome.busy_cycles},
            {"cycles_compared", outcome.cycles_compared},
            {"macs", outcome.macs_checked},
            {"mismatches", outcome.failure.empty() ? 0 : 1}};
  if (!outcome.failure.empty())
    body.update({{"failure", outcome.failure}, {"replay", report.replay}});
  return body;
}

std::string regression_table(const RegressionReport& report) {
  const RegressionResult& result = report.result;
  std::vector<Row> rows{{"cycles compared", grouped(result.cycles_compared)},
                        {"MACs checked", grouped(result.macs_checked)}};
  for (const auto& [kind, covered] : coverages(result)) {
    // Rounded down, so that only everything reads as 100 %.
    rows.push_back(
        {kind + " coverage", fmt::format("{} of {} ({})", covered.reached(), covered.points,
                                         percent(std::floor(1000 * covered.share()) / 1000))});
    for (size_t i = 0; i < std::min(covered.missed.size(), kListed); ++i) {
      rows.push_back({"", "missed " + covered.missed[i]});
    }
  }
  return fmt::format("{}{}\n{} passed, {} failed\n", list_failures(report), columns(rows, "<<"),
                     result.cases.size() - result.failed(), result.failed());
}

Json regression_json(const RegressionReport& report) {
  const RegressionResult& result = report.result;
  Json coverage;
  for (const auto& [kind, covered] : coverages(result)) {
    coverage[kind] = {
        {"points", covered.points}, {"reached", covered.reached()}, {"missed", covered.missed}};
  }
  Json failures = Json::array();
  for (const CaseResult& ran : result.cases) {
    if (ran.failure.empty()) continue;
    failures.push_back({{"array", ran.array},
                        {"test", ran.test},
                        {"seed", ran.seed},
                        {"failure", ran.failure},
                        {"replay", replay_of(report, ran)}});
  }
  return {{"passed", result.cases.size() - result.failed()},
          {"failed", result.failed()},
          {"cycles_compared", result.cycles_compared},
          {"macs", result.macs_checked},
          {"coverage", coverage},
          {"failures", failures}};
}

std::string regression_junit(const RegressionReport& report,
                             const std::vector<std::string>& warnings) {
  std::vector<JunitCase> cases;
  for (const CaseResult& ran : report.result.cases) {
    cases.push_back({ran.array, fmt::format("{}, seed {}", ran.test, ran.seed), ran.seconds,
                     ran.failure, "reproduce with: " + replay_of(report, ran)});
  }
  return junit_xml("systole regress", cases, warnings);
}

}  // namespace systole
