#pragma once

#include <optional>
#include <string>

#include "sw/ir/shapes.h"
#include "tb/cosim/regression.h"
#include "tb/report/json.h"
#include "tb/report/junit.h"

// The results of `cosim` and `regress`.
namespace systole {

struct CosimReport {
  GemmShape shape;
  DType dtype;
  Dut dut;
  TestOutcome outcome;
  std::optional<int64_t> latency_cycles;
  std::string replay;  ///< The command that runs it again.
};

struct RegressionReport {
  RegressionResult result;
  std::string replay_start;  ///< With a case's own flags, the command that runs it again.
};

/// The start of a command that runs `program` again, on the same RTL and in the same way.
std::string replay_start(const std::string& program, std::string_view command,
                         const std::string& rtl_folder, const PlanChoices& choices);

std::string cosim_table(const CosimReport& report);
Json cosim_json(const CosimReport& report);
/// The first few, each with the command that runs it again.
std::string regression_failures(const RegressionReport& report);
std::vector<JunitCase> regression_cases(const RegressionReport& report);
std::string regression_table(const RegressionReport& report);
Json regression_json(const RegressionReport& report);
std::string regression_junit(const RegressionReport& report,
                             const std::vector<std::string>& warnings);

}  // namespace systole
