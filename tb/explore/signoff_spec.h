#pragma once

#include <optional>
#include <string>
#include <vector>

#include "tb/explore/journal.h"
#include "tb/explore/limits.h"
#include "tb/explore/signoff_regression.h"

namespace systole {

/// An earlier result that a run must stay close to.
struct Baseline {
  std::string path;
  double tolerance = 0.01;          ///< Either way, as a share of the earlier figure.
  std::vector<std::string> fields;  ///< The usual ones if empty.
};

struct Check {
  std::string name;
  size_t line = 0;
  DeviceConfig device;
  RunOptions options;  ///< With what is to run on the RTL, if anything.
  PreparedWorkload prepared;
  std::vector<Limit> limits;
  std::optional<Baseline> baseline;
};

struct SignoffSpec {
  std::string name;
  std::vector<Check> checks;
  std::optional<RequiredRegression> regression;
  std::string rtl_folder;  ///< For the checks and the regression alike.
};

/// What the command line puts in place of the file's choices.
struct SpecOverrides {
  std::string device;
  std::vector<std::string> assignments;
  std::string baseline_path;
  std::string rtl_folder;
};

/// Reads a YAML file, or a spec that is built in. Paths in a file start from its folder. Throws
/// InputError, naming the file, the line and the cause.
SignoffSpec load_signoff_spec(const std::string& name_or_path, const SpecOverrides& overrides,
                              Journal& journal);

/// The baselines, devices and workloads that a spec's file names, as far as it can be read.
std::vector<std::string> files_named_in(const std::string& path);

}  // namespace systole
