#pragma once

#include <string>

#include "tb/explore/sweep.h"
#include "tb/report/json.h"

namespace systole {

/// A row a point.
std::string sweep_csv(const SweepSummary& summary);

// These two give the counts and the fronts, fastest first. The table also names some points that
// have no figures, with their reasons.
Json sweep_json(const SweepOutcome& outcome, const std::string& out_folder);
std::string sweep_table(const SweepOutcome& outcome, const std::string& out_folder);

}  // namespace systole
