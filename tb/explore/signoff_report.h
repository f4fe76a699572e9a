#pragma once

#include "tb/explore/signoff.h"
#include "tb/report/json.h"

namespace systole {

/// A sign-off, with all that it takes to repeat it.
struct SignoffReport {
  std::string name;
  std::string version;
  std::string program_hash, rtl_hash;
  std::vector<CheckResult> results;
  std::vector<SignedRegression> regressions;  ///< Together they count as one more check.

  size_t checks() const { return results.size() + (regressions.empty() ? 0 : 1); }
  bool regression_passes() const;
  size_t failed() const;
};

std::string signoff_table(const SignoffReport& report);
Json signoff_json(const SignoffReport& report);
std::string signoff_junit(const SignoffReport& report, const std::vector<std::string>& warnings);

}  // namespace systole
