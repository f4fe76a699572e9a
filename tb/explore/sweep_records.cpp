#include "tb/explore/sweep_records.h"

#include <fmt/format.h>

#include <algorithm>

#include "sc_models/base/text.h"
#include "tb/report/columns.h"
#include "tb/report/csv_table.h"
#include "tb/report/records.h"
#include "tb/report/sweep_advice.h"

namespace systole {
namespace {

constexpr size_t kMostFrontRows = 40;
constexpr size_t kMostReasons = 5;

size_t count_of(const SweepSummary& summary, std::string_view status) {
  return std::ranges::count_if(
      summary.points, [&](const SweepPoint& point) { return point.status.starts_with(status); });
}

std::vector<const SweepPoint*> front_of(const SweepSummary& summary, size_t workload) {
  std::vector<const SweepPoint*> front;
  for (const SweepPoint& point : summary.points) {
    if (point.pareto && point.workload == workload) front.push_back(&point);
  }
  std::ranges::stable_sort(front, {}, &SweepPoint::seconds);
  return front;
}

std::string front_table(const SweepSummary& summary, size_t workload) {
  const std::vector<const SweepPoint*> front = front_of(summary, workload);
  const std::string title =
      fmt::format("{} on {}", printable(summary.workloads[workload]), printable(summary.device));
  if (front.empty()) return title + ": no point is ok\n\n";

  std::vector<Row> rows{summary.keys};
  rows[0].insert(rows[0].end(), {"cycles", "ms", "TOPS", fmt::format("peak {}", front[0]->dtype),
                                 "sparse peak", "utilisation", "est. mJ", "est. mm²", "bound"});
  const bool generates = front[0]->generates();
  if (generates) rows[0].insert(rows[0].end() - 1, {"first token", "a token"});
  std::vector<std::string_view> measured = summary.accuracy_fields;
  std::erase_if(measured, [&](std::string_view field) {
    return field.starts_with("reference_") || !front[0]->accuracy.contains(field);
  });
  rows[0].insert(rows[0].end() - 1, measured.begin(), measured.end());
  const size_t shown = std::min(front.size(), kMostFrontRows);
  for (size_t i = 0; i < shown; ++i) {
    const SweepPoint& point = *front[i * (front.size() - 1) / std::max<size_t>(shown - 1, 1)];
    const auto figure = [](double value) { return fmt::format("{:#.4g}", value); };
    Row& row = rows.emplace_back(point.values);
    row.insert(row.end(),
               {grouped(point.cycles), figure(point.seconds * 1e3), figure(point.tops),
                figure(point.peak_tops), figure(point.sparse_peak_tops), percent(point.utilisation),
                figure(point.energy_pj / 1e9), figure(point.area_mm2), point.bound});
    if (generates) {
      row.insert(row.end() - 1,
                 {duration(*point.first_token_seconds), duration(*point.later_token_seconds)});
    }
    for (const std::string_view field : measured)
      row.insert(row.end() - 1, fmt::format("{:.4g}", point.accuracy.at(field)));
  }
  return fmt::format(
      "{}: the Pareto front over time, area and energy{}\n{}\n", title,
      shown < front.size() ? fmt::format(" ({} of its {} points)", shown, front.size()) : "",
      columns(rows, std::string(rows[0].size() - 1, '>') + '<'));
}

/// Failures come first, since they were not asked for.
std::string reasons(const SweepSummary& summary) {
  std::string text;
  size_t count = 0;
  for (const std::string_view status : {"failed", "infeasible"}) {
    for (const SweepPoint& point : summary.points) {
      if (!point.status.starts_with(status) || ++count > kMostReasons) continue;
      text += printable(summary.workloads[point.workload]);
      for (size_t i = 0; i < summary.keys.size(); ++i) {
        text += fmt::format(" {}={}", summary.keys[i], point.values[i]);
      }
      text += fmt::format(": {}\n", printable(point.status));
    }
  }
  if (count > kMostReasons) text += fmt::format("and {} more\n", count - kMostReasons);
  return count > 0 ? text + '\n' : text;
}

}  // namespace

std::string sweep_csv(const SweepSummary& summary) {
  const bool generates = std::ranges::any_of(summary.points, &SweepPoint::generates);
  const auto cell = [](const auto& value) { return value ? fmt::to_string(*value) : ""; };
  std::string csv = fmt::format(
      "{},cycles,tops,utilisation,energy_pj,area_mm2,pareto,status,workload,seconds,dtype,"
      "peak_tops,bound,sparse_peak_tops{}",
      fmt::join(summary.keys, ","),
      generates ? ",time_to_first_token_seconds,seconds_per_token" : "");
  for (const std::string_view field : summary.accuracy_fields) csv += fmt::format(",{}", field);
  csv += ",float_stages,float_clock_mhz\n";
  for (const SweepPoint& point : summary.points) {
    const auto figure = [&](auto value) { return point.is_ok() ? fmt::to_string(value) : ""; };
    csv += fmt::format("{},{},{},{},{},{},{},{},{},{},{},{},{}", fmt::join(point.values, ","),
                       figure(point.cycles), figure(point.tops), figure(point.utilisation),
                       figure(point.energy_pj),
                       point.area_mm2 > 0 ? fmt::to_string(point.area_mm2) : "", point.pareto,
                       csv_cell(point.status), csv_cell(summary.workloads[point.workload]),
                       figure(point.seconds), point.dtype, figure(point.peak_tops), point.bound);
    csv += ',' + figure(point.sparse_peak_tops);
    if (generates)
      csv +=
          fmt::format(",{},{}", cell(point.first_token_seconds), cell(point.later_token_seconds));
    for (const std::string_view field : summary.accuracy_fields)
      csv += ',' + cell(point.accuracy_in(field));
    csv += fmt::format(",{},{}\n", cell(point.float_stages), cell(point.float_clock_mhz));
  }
  return csv;
}

Json sweep_json(const SweepOutcome& outcome, const std::string& out_folder) {
  const SweepSummary& summary = outcome.summary;
  Json front = Json::array();
  for (size_t workload = 0; workload < summary.workloads.size(); ++workload) {
    for (const SweepPoint* point : front_of(summary, workload)) {
      Json set;
      for (size_t i = 0; i < summary.keys.size(); ++i) {
        const Json literal = Json::parse(point->values[i], nullptr, /*allow_exceptions=*/false);
        set[summary.keys[i]] = literal.is_discarded() ? Json(point->values[i]) : literal;
      }
      front.push_back({{"workload", summary.workloads[workload]},
                       {"set", set},
                       {"dtype", point->dtype},
                       {"cycles", point->cycles},
                       {"seconds", point->seconds},
                       {"tops", point->tops},
                       {"peak_tops", point->peak_tops},
                       {"sparse_peak_tops", point->sparse_peak_tops},
                       {"utilisation", point->utilisation},
                       {"energy_pj", point->energy_pj},
                       {"area_mm2", point->area_mm2},
                       {"bound", point->bound}});
      if (point->float_stages) front.back()["float_stages"] = *point->float_stages;
      if (point->float_clock_mhz) front.back()["float_clock_mhz"] = *point->float_clock_mhz;
      if (point->first_token_seconds)
        front.back()["time_to_first_token_seconds"] = *point->first_token_seconds;
      if (point->later_token_seconds)
        front.back()["seconds_per_token"] = *point->later_token_seconds;
      for (const auto& [field, value] : point->accuracy) front.back()[std::string(field)] = value;
    }
  }
  return {{"device", summary.device},
          {"dtype", summary.dtype},
          {"workloads", summary.workloads},
          {"keys", summary.keys},
          {"out", out_folder},
          {"points", summary.points.size()},
          {"ok", count_of(summary, "ok")},
          {"infeasible", count_of(summary, "infeasible")},
          {"failed", count_of(summary, "failed")},
          {"simulated", outcome.simulated},
          {"reused", outcome.reused},
          {"estimates", Json::array({"energy_pj", "area_mm2"})},
          {"notes", summary.notes},
          {"choice", sweep_choice(summary)},
          {"front", front},
          {"base_device", settings_record(outcome.base_device)}};
}

std::string sweep_table(const SweepOutcome& outcome, const std::string& out_folder) {
  const SweepSummary& summary = outcome.summary;
  std::string text;
  for (size_t i = 0; i < summary.workloads.size(); ++i) text += front_table(summary, i);
  text += reasons(summary);
  for (const std::string& note : summary.notes) text += printable(note) + '\n';
  return text + printable(sweep_choice(summary)) + '\n' +
         fmt::format(
             "Points: {} ok, {} infeasible, {} failed; {} simulated, {} reused. All are in {}\n"
             "Energy and area are estimates.\n",
             count_of(summary, "ok"), count_of(summary, "infeasible"), count_of(summary, "failed"),
             outcome.simulated, outcome.reused,
             printable((std::filesystem::path(out_folder) / "results.csv").string()));
}

}  // namespace systole
