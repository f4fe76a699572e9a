#pragma once

#include <string>

#include "tb/report/sweep_summary.h"
#include "tb/run/result.h"

// report.html: one file that needs no other, and no network.
namespace systole {

std::string run_page(const RunResult& result, const std::vector<std::string>& warnings = {});
std::string sweep_page(const SweepSummary& sweep, const std::vector<std::string>& warnings = {});

}  // namespace systole
