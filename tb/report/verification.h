#pragma once

#include <string>

#include "tb/cosim/regression.h"
#include "tb/report/json.h"

// The results of `cosim` and `regress`.
namespace systole {

struct CosimReport {
  GemmShape shape;
  DType dtype;
  RtlParameters array;
  TestOutcome outcome;
  std::string replay;  ///< The command that runs it again.
};

struct RegressionReport {
  RegressionResult result;
  std::string replay_start;  ///< With a case's own flags, the command that runs it again.
};

std::string cosim_table(const CosimReport& report);
Json cosim_json(const CosimReport& report);
std::string regression_table(const RegressionReport& report);
Json regression_json(const RegressionReport& report);
std::string regression_junit(const RegressionReport& report,
                             const std::vector<std::string>& warnings);

}  // namespace systole
