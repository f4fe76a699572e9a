#include "tb/cli/sweep_command.h"

#include <fmt/core.h>

#include <algorithm>

#include "sc_models/spec/error.h"
#include "sc_models/spec/text.h"
#include "sw/mapper/plan.h"
#include "tb/cli/choices.h"
#include "tb/cli/sweep_choices.h"
#include "tb/explore/point.h"
#include "tb/explore/sweep_records.h"
#include "tb/report/json_document.h"
#include "tb/report/page.h"

namespace systole {
namespace {

constexpr const char* kDefaultFolder = "systole-sweep";

SweepOutcome run_with_progress(const Sweep& sweep, const SweepFolder& folder,
                               const ExecutorOptions& executor, Journal& journal) {
  ProgressBar bar;
  const auto show = [&](uint64_t ended, uint64_t all) {
    bar.show(fmt::format("{} of {} points", ended, all), real(ended) / real(all));
  };
  return run_sweep(sweep, folder, executor,
                   {show, std::bind_front(&ProgressBar::say, &bar), journal.warner(bar)});
}

/// A full disk says nothing about a device, so earlier results stay.
void require_all_written(const SweepSummary& summary) {
  for (const SweepPoint& point : summary.points) {
    if (point.status.starts_with("failed: cannot write ")) {
      throw std::runtime_error("a point " + point.status + "; the same command resumes");
    }
  }
}

}  // namespace

ExitStatus sweep_command(const Arguments& arguments, Journal& journal) {
  const ExecutorOptions executor = executor_from(arguments);
  const Sweep sweep = sweep_from(arguments, journal);
  const std::string out = arguments.out_folder.empty() ? kDefaultFolder : arguments.out_folder;
  Outputs outputs(out, {"results.csv", "results.previous.csv", "report.html"}, journal.inputs());
  const SweepFolder folder(out);
  if (arguments.out_folder.empty()) {
    fmt::print(stderr, "systole: results go to {}; --out names another folder\n", out);
  }

  const SweepOutcome outcome = run_with_progress(sweep, folder, executor, journal);
  const SweepSummary& summary = outcome.summary;
  require_all_written(summary);
  folder.add_results(sweep_csv(summary), outputs);
  outputs.add_to_folder("report.html", sweep_page(summary, journal.warnings()));
  outputs.commit();
  journal.print([&] { return sweep_json(outcome, out); },
                [&] { return sweep_table(outcome, out); });

  // The point that is missing might have been the best.
  for (const SweepPoint& point : summary.points) {
    if (!point.status.starts_with("failed")) continue;
    fmt::print(stderr, "systole: a point {}\n", point.status);
    return kCheckFailed;
  }
  if (std::ranges::any_of(summary.points, &SweepPoint::pareto)) return kDone;
  fmt::print(stderr, "systole: no point is ok\n");
  return kCheckFailed;
}

ExitStatus sweep_point_command(const Arguments& arguments) {
  const std::optional<int64_t> point = parse_whole_number(arguments.point);
  if (!point || *point < 0)
    throw InputError("a point is a number, not " + in_quotes(arguments.point));
  run_point(arguments.plan_path, *point);
  return kDone;
}

}  // namespace systole
