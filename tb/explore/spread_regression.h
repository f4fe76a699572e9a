#pragma once

#include "tb/cosim/regression.h"
#include "tb/explore/executor.h"

namespace systole {

/// The first argument by which the program is asked to call run_regression_part().
inline constexpr std::string_view kRegressionPartFlag = "--regression-part";

/// What run_regression() gives, from parts that run as processes of their own. The RTL is built
/// here; the builds and this program are copied to `folder`, so that other machines need no tools
/// but Icarus's vvp, and no edit or rebuild meanwhile can mix results. The cases of a part that
/// cannot be run count as failed. `folder` is removed at the end, unless there is work left for a
/// rerun to resume.
RegressionResult spread_regression(const RegressionRequest& request, const ExecutorOptions& options,
                                   const std::filesystem::path& folder,
                                   const std::function<void(const std::string&)>& on_notice);

void run_regression_part(const std::filesystem::path& plan_folder, uint64_t part_number);

}  // namespace systole
