#pragma once

#include <optional>
#include <string>
#include <vector>

#include "sw/io/yaml_node.h"
#include "tb/explore/journal.h"
#include "tb/report/verification.h"

// The regression, as a part of a sign-off.
namespace systole {

struct RequiredRegression {
  uint64_t first_seed = 1;
  uint64_t seeds = 1;
  std::vector<PlanChoices> plans;  ///< One for each check's engine, then the usual ones.
};

/// What a check runs on.
struct CheckedEngine {
  DeviceConfig device;
  Unit unit;
};

/// From a spec's `regression`. Throws InputError, also if one of the engines has no RTL.
std::optional<RequiredRegression> read_regression(const YamlNode& node,
                                                  const std::vector<CheckedEngine>& engines,
                                                  const std::string& rtl_folder);

struct SignedRegression {
  std::string arrays;  ///< Which, in words.
  RegressionReport report;
};

/// `program` is this one, for the lines that run a case again.
std::vector<SignedRegression> run_regressions(const RequiredRegression& required,
                                              const RtlSources& sources, const std::string& program,
                                              Journal& journal);

}  // namespace systole
