#include "tb/explore/sweep.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "sc_models/base/error.h"
#include "sc_models/spec/float_stages.h"
#include "sc_models/spec/settings.h"
#include "tb/explore/pareto.h"
#include "tb/explore/point.h"
#include "tb/metrics/figures.h"
#include "tb/metrics/float_clock.h"
#include "tb/os/process.h"
#include "tb/report/records.h"

namespace systole {
namespace {

/// `ok`, or the first constraint that these fields break. With `are_all`, so does lacking a field.
std::string status_under(const std::vector<Limit>& constraints, const TotalFields& fields,
                         bool are_all) {
  for (const Limit& limit : constraints) {
    const auto field = fields.find(limit.field);
    if (field == fields.end()) {
      if (are_all) return "infeasible: it has no " + limit.field;
    } else if (limit.slack(field->second) < 0) {
      return fmt::format("infeasible: {} is {} {}: it is {:.6g}", limit.field,
                         limit.is_most ? "above" : "below", limit.value, field->second);
    }
  }
  return "ok";
}

/// Those that only a point with values has.
std::vector<std::string_view> fields_of_values() {
  std::vector<std::string_view> fields(kAccuracyFields.begin(), kAccuracyFields.end());
  fields.emplace_back("clipped");
  return fields;
}

/// For packing points into a cluster's tasks.
double guessed_point_seconds(const SweepPlan& plan) {
  double seconds = 0;
  for (const SweepWorkload& workload : plan.workloads) seconds += workload.guessed_seconds;
  return seconds / real(plan.workloads.size());
}

class SweepRun {
 public:
  SweepRun(const Sweep& sweep, const SweepFolder& folder, Journal& journal)
      : sweep_(sweep), plan_(sweep.plan), folder_(folder), journal_(journal) {}

  SweepOutcome run(const ExecutorOptions& executor) {
    SweepSummary& summary = outcome_.summary;
    summary = {.device = sweep_.device_name, .keys = plan_.grid.keys()};
    std::set<std::string_view> dtypes;
    for (const SweepWorkload& workload : plan_.workloads) {
      summary.workloads.push_back(workload.name);
      dtypes.insert(info(*workload.options.dtype).name);
    }
    summary.dtype = fmt::format("{}", fmt::join(dtypes, ", "));
    summary.points.reserve(plan_.size());
    for (uint64_t device = 0; device < plan_.grid.size(); ++device) add_points(device);

    for (const auto& [warning, devices] : warnings_) {
      journal_.warn({fmt::format("on {} of {} devices, {}", devices, plan_.grid.size(), warning)});
    }
    outcome_.simulated = pending_.size();
    if (!pending_.empty()) simulate_pending(executor);
    folder_.remove_plans();
    pass_over_missed_clocks();
    mark_pareto_front(summary.points);
    for (const std::string_view field : fields_of_values()) {
      const auto has_it = [&](const SweepPoint& point) { return point.accuracy.contains(field); };
      if (std::ranges::any_of(summary.points, has_it)) summary.accuracy_fields.push_back(field);
    }
    add_notes();
    return std::move(outcome_);
  }

 private:
  /// Too few float stages would win on every count, but cannot be built.
  void pass_over_missed_clocks() {
    std::vector<SweepPoint>& points = outcome_.summary.points;
    std::vector<SweepPoint*> missing;
    std::string first_miss;
    std::set<size_t> workloads_with_others;
    for (uint64_t number = 0; number < points.size(); ++number) {
      SweepPoint& point = points[number];
      if (!point.is_ok()) continue;
      const std::optional<std::string> miss = missed_clock_of(number);
      if (!miss) {
        workloads_with_others.insert(point.workload);
        continue;
      }
      if (missing.empty()) first_miss = *miss;
      missing.push_back(&point);
    }
    if (missing.empty()) return;
    for (SweepPoint* point : missing)
      point->is_passed_over = workloads_with_others.contains(point->workload);
    journal_.warn(
        {fmt::format("{} of {} points miss their clock, and are chosen only if no other reaches "
                     "it. In the first, {}",
                     missing.size(), points.size(), first_miss)});
  }

  std::optional<std::string> missed_clock_of(uint64_t number) const {
    const SweepWorkload& workload = plan_.workloads[plan_.workload_of(number)];
    if (std::ranges::none_of(workload.layer_dtypes,
                             [](DType dtype) { return info(dtype).is_float; }))
      return std::nullopt;
    const DeviceConfig device = plan_.grid.device(plan_.device_of(number));
    return workload.options.unit_on(device) == Unit::array ? missed_clock(device) : std::nullopt;
  }

  void add_notes() {
    SweepSummary& summary = outcome_.summary;
    outcome_.base_device = plan_.grid.base;
    summary.notes = sweep_.notes;
    for (const SweepWorkload& workload : plan_.workloads) {
      if (!workload.note.empty()) summary.notes.push_back(workload.name + ": " + workload.note);
    }
    if (extrapolated_ > 0) {
      summary.notes.push_back(
          fmt::format("{} of the points are partly extrapolated; --no-extrapolation simulates all.",
                      extrapolated_));
    }
    const auto [least, most] =
        std::ranges::minmax_element(summary.points, {}, &SweepPoint::area_mm2);
    if (plan_.grid.size() > 1 && least->area_mm2 == most->area_mm2) {
      summary.notes.emplace_back("The varied settings cost no area in the technology table.");
    }
  }

  /// Settles what needs no simulation, and leaves the rest pending.
  void add_points(uint64_t index) {
    const DeviceConfig device = plan_.grid.device(index);
    for (const std::string& warning : idle_settings(device)) ++warnings_[warning];
    for (size_t workload = 0; workload < plan_.workloads.size(); ++workload) {
      const uint64_t number = outcome_.summary.points.size();
      const RunOptions& options = plan_.workloads[workload].options;
      SweepPoint& point = outcome_.summary.points.emplace_back();
      point = {.values = plan_.grid.values(index),
               .workload = workload,
               .dtype = info(*options.dtype).name};
      try {
        validate(device);
        point.area_mm2 = area_mm2(device).total();
        const Peaks peaks =
            peaks_of(device, fastest_of(arithmetic_on(device, options),
                                        plan_.workloads[workload].layer_dtypes, device));
        point.peak_tops = peaks.tops;
        point.sparse_peak_tops = peaks.sparse_tops;
        point.is_sparse = peaks.is_sparse;
        if (device.array.enabled) point.float_stages = float_stages(device);
        point.float_clock_mhz = float_clock_mhz(device);
        point.status = status_under(sweep_.constraints, {{"area_mm2", point.area_mm2}}, false);
      } catch (const InputError& error) {
        point.status = fmt::format("infeasible: {}", error.what());
      }
      if (!point.is_ok()) continue;
      const std::string key = keys_(device, workload);
      // A failure may have been the computer's, and a refusal is quick: only figures are reused.
      if (const auto result = store_.read(key); result && result->status == "ok") {
        record(number, *result);
        ++outcome_.reused;
      } else {
        store_.remove(key);
        pending_.push_back(number);
      }
    }
  }

  void simulate_pending(const ExecutorOptions& executor) {
    if (outcome_.reused > 0) {
      journal_.bar().say(
          fmt::format("points reused: {}; to run: {}", outcome_.reused, pending_.size()));
    }
    uint64_t ended = 0;
    const auto on_end = [&](uint64_t number, const std::string& failure) {
      const PointResult lost{"failed: " + (failure.empty() ? "its result was lost" : failure)};
      record(number, stored(number).value_or(lost));
      show_progress(++ended);
    };
    show_progress(0);
    const std::vector<std::string> command{
        own_program(), std::string(kSweepPointFlag),
        folder_.write_plan(plan_file_bytes(plan_, program_hash_))};
    execute({.command = command,
             .items = std::move(pending_),
             .folder = folder_.executor_folder(),
             .has_result = [&](uint64_t number) { return stored(number).has_value(); },
             .on_end = on_end,
             .on_notice = journal_.on_notice(),
             .guessed_item_seconds = guessed_point_seconds(plan_)},
            executor);
  }

  void show_progress(uint64_t ended) {
    const uint64_t all = outcome_.simulated;
    journal_.bar().show(fmt::format("{} of {} points", ended, all), real(ended) / real(all));
  }

  std::optional<PointResult> stored(uint64_t number) const {
    return store_.read(
        keys_(plan_.grid.device(plan_.device_of(number)), plan_.workload_of(number)));
  }

  void record(uint64_t number, const PointResult& result) {
    SweepPoint& point = outcome_.summary.points.at(number);
    point.status = result.status == "ok" ? status_under(sweep_.constraints, result.total, true)
                                         : result.status;
    if (!point.is_ok()) return;
    extrapolated_ += result.total.contains("extrapolated") ? 1 : 0;
    point.cycles = result.cycles;
    point.seconds = result.total.at("seconds");
    point.tops = result.total.at("tops");
    point.utilisation = result.total.at("utilisation");
    point.energy_pj = result.total.at("energy_pj");
    point.bound = result.bound;
    const auto if_any = [&](const char* field) {
      return result.total.contains(field) ? std::optional(result.total.at(field)) : std::nullopt;
    };
    point.first_token_seconds = if_any("time_to_first_token_seconds");
    point.later_token_seconds = if_any("seconds_per_token");
    for (const std::string_view field : fields_of_values()) {
      if (const auto found = result.total.find(field); found != result.total.end())
        point.accuracy[field] = found->second;
    }
  }

  const Sweep& sweep_;
  const SweepPlan& plan_;
  const SweepFolder& folder_;
  Journal& journal_;
  const std::string program_hash_ = hash_of_this_program();
  const PointKeys keys_{plan_, program_hash_};
  const PointStore store_{folder_.path()};
  std::map<std::string, uint64_t> warnings_;  ///< And the devices that each holds for.
  std::vector<uint64_t> pending_;
  uint64_t extrapolated_ = 0;
  SweepOutcome outcome_;
};

}  // namespace

SweepOutcome run_sweep(const Sweep& sweep, const SweepFolder& folder,
                       const ExecutorOptions& executor, Journal& journal) {
  return SweepRun(sweep, folder, journal).run(executor);
}

}  // namespace systole
