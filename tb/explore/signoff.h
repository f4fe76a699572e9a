#pragma once

#include <string>
#include <vector>

#include "tb/explore/signoff_spec.h"

namespace systole {

/// One figure against one bound.
struct Margin {
  std::string field;
  std::string_view kind;  ///< `min`, `max` or `baseline`.
  double limit;           ///< For a baseline, the earlier figure.
  double value;
  /// How far it could worsen and still pass, as a share of the limit; negative if it fails. Where
  /// the limit is 0, in the field's own unit.
  double slack;

  bool passes() const { return slack >= 0; }
};

struct CheckResult {
  const Check* check;
  RunResult run;  ///< On the model; or on the RTL core, if that is asked for and gets through.
  std::vector<Margin> margins;
  std::string values_failure;  ///< Empty if they are right, or were not computed; likewise below.
  std::string clock_failure;
  std::string rtl_failure;
  uint64_t rtl_cycles = 0;  ///< Of the layers that ran on the RTL.
  double wall_seconds = 0;

  bool passes() const;
};

/// Throws InputError, before the first check runs, for a field that no run has or a baseline that
/// cannot be used. The results point into `spec`.
std::vector<CheckResult> run_signoff(const SignoffSpec& spec, const std::string& rtl_folder,
                                     Journal& journal);

}  // namespace systole
