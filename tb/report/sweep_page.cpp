#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <set>
#include <tuple>

#include "sc_models/base/text.h"
#include "tb/metrics/figures.h"
#include "tb/report/charts.h"
#include "tb/report/columns.h"
#include "tb/report/markup.h"
#include "tb/report/page.h"
#include "tb/report/sweep_advice.h"

namespace systole {
namespace {

using Texts = std::vector<std::string>;

std::string time_of(const SweepPoint& point) { return with_unit(point.seconds, "s"); }
std::string energy_of(const SweepPoint& point) { return with_unit(point.energy_pj / 1e12, "J"); }
std::string area_of(const SweepPoint& point) { return figure(point.area_mm2) + " mm²"; }

std::string tip_of(const SweepSummary& sweep, const SweepPoint& point) {
  return fmt::format("{}\n{}, {}, {}\n{} of {} TOPS in {}, bound by {}",
                     printable(settings_of(sweep, point.values)), time_of(point), area_of(point),
                     energy_of(point), figure(point.tops), figure(point.peaks().roof_tops()),
                     describe_roof(point.peaks()), point.bound);
}

std::string choice_headlines(const PointList& points) {
  const SweepPoint& best = best_for_its_area(points);
  const auto on_the_front = std::ranges::count_if(points, &SweepPoint::pareto);
  return headlines(
      {{"Its time", time_of(best), grouped(best.cycles) + " cycles"},
       {"Achieved", figure(best.tops) + " TOPS",
        fmt::format("of {} peak in {}", figure(best.peaks().roof_tops()),
                    describe_roof(best.peaks()))},
       {"Utilisation", percent(best.utilisation), "bound by " + best.bound},
       {"Energy, estimated", energy_of(best), with_unit(best.energy_pj / 1e12 / best.seconds, "W")},
       {"Area, estimated", area_of(best), figure(ratio(best.tops, best.area_mm2)) + " TOPS/mm²"},
       {"Pareto front", grouped(on_the_front),
        fmt::format("of {} with figures", grouped(points.size()))}});
}

/// Places a figure of a point between the least and the most that any has, on a log scale.
class Scale {
 public:
  Scale(const PointList& points, double SweepPoint::*member) : member_(member) {
    const auto [least, most] = std::ranges::minmax(points, {}, member);
    least_ = least;
    most_ = most;
  }

  const SweepPoint& least() const { return *least_; }
  const SweepPoint& most() const { return *most_; }
  double share(const SweepPoint& point) const {
    const double low = least_->*member_;
    if (low <= 0) return ratio(point.*member_, most_->*member_);
    return ratio(std::log(point.*member_ / low), std::log(most_->*member_ / low));
  }

 private:
  double SweepPoint::*member_;
  const SweepPoint *least_, *most_;
};

/// One unit for all of a chart's times, in which the shortest is at least 1.
struct TimeUnit {
  std::string name;
  double per_second;

  static TimeUnit of(const PointList& points) {
    const double seconds = fastest(points).seconds;
    if (seconds >= 1) return {"s", 1};
    return seconds >= 1e-3 ? TimeUnit{"ms", 1e3} : TimeUnit{"µs", 1e6};
  }
  double time(const SweepPoint& point) const { return point.seconds * per_second; }
};

/// A technology table may be all zeros, which a log axis has no place for.
Point area_and_time(const SweepPoint& point, const TimeUnit& unit) {
  return {std::max(point.area_mm2, 1e-6), unit.time(point)};
}

/// Steps down to each point that is faster than all smaller ones.
std::vector<Point> staircase(PointList points, const TimeUnit& unit) {
  std::ranges::sort(points, {}, [](const SweepPoint* point) {
    return std::pair(point->area_mm2, point->seconds);
  });
  std::vector<Point> steps;
  for (const SweepPoint* point : points) {
    const Point at = area_and_time(*point, unit);
    if (!steps.empty() && at.y >= steps.back().y) continue;
    if (!steps.empty()) steps.push_back({at.x, steps.back().y});
    steps.push_back(at);
  }
  return steps;
}

std::string pareto_card(const SweepSummary& sweep, const PointList& points) {
  const TimeUnit unit = TimeUnit::of(points);
  std::vector<double> areas;
  std::vector<double> times;
  for (const SweepPoint* point : points) {
    areas.push_back(area_and_time(*point, unit).x);
    times.push_back(area_and_time(*point, unit).y);
  }
  Plot plot(LogAxis::around("Area in mm², estimated", areas),
            LogAxis::around("Time in " + unit.name, times), 660, 400);
  plot.line(staircase(points, unit), colour::kGrey, Stroke::thin);

  const Scale energy(points, &SweepPoint::energy_pj);
  const double radius = points.size() > 300 ? 2.5 : 5;
  const SweepPoint& best = best_for_its_area(points);
  const auto draw = [&](const SweepPoint& point, double size, bool is_diamond) {
    plot.mark(area_and_time(point, unit),
              {shade(energy.share(point)), size, tip_of(sweep, point), is_diamond, point.pareto});
  };
  for (const bool on_the_front : {false, true}) {
    std::set<std::pair<int64_t, int64_t>> taken;  // A dot that another would hide is left out.
    for (const SweepPoint* point : points) {
      if (point->pareto != on_the_front || point == &best) continue;
      const Point at = plot.place(area_and_time(*point, unit));
      if (taken.emplace(std::lround(at.x / 2), std::lround(at.y / 2)).second)
        draw(*point, on_the_front ? radius + 1 : radius, false);
    }
  }
  draw(best, 10, true);
  return card(
      "Time against area",
      "Lower and further left is better. No other point beats an outlined one in time, "
      "area and energy at once.",
      plot.svg("Pareto plot") +
          legend({{"◆", colour::kInk, "The point to take"},
                  {"━", colour::kGrey, "The least time within an area"}}) +
          shade_legend("Energy, estimated", energy_of(energy.least()), energy_of(energy.most())));
}

/// The values that a key takes: numbers in order, and then words.
class KeyValues {
 public:
  KeyValues(const SweepSummary& sweep, size_t key) : key_(key) {
    for (const SweepPoint& point : sweep.points) places_[rank(point)];
    for (auto& [value, place] : places_) {
      place = labels_.size();
      labels_.push_back(value.second);
    }
  }

  size_t key() const { return key_; }
  const Texts& labels() const { return labels_; }
  size_t place_of(const SweepPoint& point) const { return places_.at(rank(point)); }
  bool are_positive_numbers() const {
    return places_.begin()->first.first > 0 && std::isfinite(places_.rbegin()->first.first);
  }

 private:
  using Rank = std::pair<double, std::string>;

  Rank rank(const SweepPoint& point) const {
    const std::string& value = point.values.at(key_);
    return {parse_number(value).value_or(HUGE_VAL), value};
  }

  size_t key_;
  std::map<Rank, size_t> places_;
  Texts labels_;
};

/// At most two keys that vary: the array's rows and columns if both do, or else the first.
std::vector<KeyValues> plotted_keys(const SweepSummary& sweep) {
  std::vector<KeyValues> varied;
  for (size_t key = 0; key < sweep.keys.size(); ++key) {
    if (KeyValues values(sweep, key); values.labels().size() > 1)
      varied.push_back(std::move(values));
  }
  const auto named = [&](std::string_view name) {
    return std::ranges::find_if(
        varied, [&](const KeyValues& each) { return lower_case(sweep.keys[each.key()]) == name; });
  };
  const auto rows = named("array.rows");
  const auto cols = named("array.cols");
  if (rows != varied.end() && cols != varied.end()) return {*rows, *cols};
  while (varied.size() > 2) varied.pop_back();
  return varied;
}

std::string line_card(const SweepSummary& sweep, PointList points, const KeyValues& key) {
  std::ranges::sort(points, {}, [&](const SweepPoint* point) { return key.place_of(*point); });
  const TimeUnit unit = TimeUnit::of(points);
  std::vector<double> values;
  std::vector<double> times;
  std::vector<Point> line;
  for (const SweepPoint* point : points) {
    line.push_back({values.emplace_back(parse_number(point->values[key.key()]).value_or(1)),
                    times.emplace_back(unit.time(*point))});
  }
  const std::string& name = sweep.keys[key.key()];
  Plot plot(LogAxis::around(name, values), LogAxis::around("Time in " + unit.name, times), 430,
            400);
  plot.line(line, colour::kBlue, Stroke::bold);
  const size_t stride = points.size() / 200 + 1;
  for (size_t i = 0; i < points.size(); i += stride)
    plot.mark(line[i], {std::string(colour::kBlue), 4, tip_of(sweep, *points[i])});
  return card("Time by " + name, "Where the line flattens, more buys nothing.",
              plot.svg("Time by " + name));
}

/// With one key it is a single column.
std::string heat_card(const SweepSummary& sweep, const PointList& points,
                      const std::vector<KeyValues>& keys) {
  const KeyValues& rows = keys.front();
  const KeyValues* cols = keys.size() > 1 ? &keys.back() : nullptr;
  const auto place_of = [&](const SweepPoint& point) {
    return std::pair(rows.place_of(point), cols != nullptr ? cols->place_of(point) : 0);
  };
  std::map<std::pair<size_t, size_t>, PointList> squares;
  for (const SweepPoint* point : points) squares[place_of(*point)].push_back(point);

  HeatMap map{{sweep.keys[rows.key()], rows.labels()}, {"", {""}}};
  if (cols != nullptr) map.cols = {sweep.keys[cols->key()], cols->labels()};
  const TimeUnit unit = TimeUnit::of(points);
  const Scale time(points, &SweepPoint::seconds);
  const auto chosen = place_of(best_for_its_area(points));
  for (const auto& [place, sharing] : squares) {
    const SweepPoint& point = fastest(sharing);
    map.squares.push_back({place.first, place.second, time.share(point), figure(unit.time(point)),
                           tip_of(sweep, point), place == chosen});
  }
  std::string caption =
      "In " + unit.name + ". The point to take is outlined; a blank has no figures.";
  if (squares.size() < points.size()) caption += " Each is the fastest over the other settings.";
  const std::string title =
      "Time by " + map.rows.title + (cols != nullptr ? " and " + map.cols.title : "");
  return card(
      title, caption,
      map.svg(title, 430, 400) + shade_legend("Time", time_of(time.least()), time_of(time.most())));
}

std::string workload_section(const SweepSummary& sweep, const PointList& points,
                             const std::vector<KeyValues>& keys) {
  if (points.empty()) return verdict_line("No point has figures; the reasons are below.");
  std::string by_keys;
  if (keys.size() == 1 && keys.front().are_positive_numbers()) {
    by_keys = line_card(sweep, points, keys.front());
  } else if (!keys.empty()) {
    by_keys = heat_card(sweep, points, keys);
  }
  return verdict_line(choice_for_one(sweep, points)) + choice_headlines(points) +
         beside(pareto_card(sweep, points), by_keys);
}

/// Each row starts with what tells its point from the others.
std::string points_card(const SweepSummary& sweep, std::string_view title, std::string caption,
                        PointList points, const std::vector<Heading>& more_headings,
                        const auto& more_cells) {
  if (points.empty()) return "";
  if (points.size() > kMostTableRows) {
    caption += fmt::format(" These are the first {} of {}; results.csv has them all.",
                           grouped(kMostTableRows), grouped(points.size()));
    points.resize(kMostTableRows);
  }
  const bool names_workloads = sweep.workloads.size() > 1;
  std::vector<Heading> headings;
  if (names_workloads) headings.push_back({"Workload", false});
  for (size_t key = 0; key < sweep.keys.size(); ++key) {
    headings.push_back({sweep.keys[key], std::ranges::all_of(points, [&](const SweepPoint* point) {
                          return parse_number(point->values.at(key)).has_value();
                        })});
  }
  headings.insert(headings.end(), more_headings.begin(), more_headings.end());
  std::vector<std::vector<Cell>> rows;
  for (const SweepPoint* point : points) {
    std::vector<Cell>& row = rows.emplace_back();
    if (names_workloads) row.push_back({shortened(sweep.workloads.at(point->workload))});
    for (const std::string& value : point->values)
      row.push_back({shortened(value), parse_number(value)});
    for (Cell& cell : more_cells(*point)) row.push_back(std::move(cell));
  }
  return card(title, caption, sortable_table(headings, rows));
}

std::vector<Cell> figure_cells(const SweepPoint& point) {
  return {{time_of(point), point.seconds},
          {figure(point.tops), point.tops},
          {figure(point.peak_tops), point.peak_tops},
          {figure(point.sparse_peak_tops), point.sparse_peak_tops},
          {percent(point.utilisation), point.utilisation},
          {energy_of(point), point.energy_pj},
          {area_of(point), point.area_mm2},
          {point.bound},
          {point.pareto ? "yes" : ""}};
}

std::string figures_card(const SweepSummary& sweep, const PointList& points) {
  std::vector<Heading> headings{{"Time"},        {"TOPS"},         {"Peak in " + sweep.dtype},
                                {"Sparse peak"}, {"Utilisation"},  {"Energy"},
                                {"Area"},        {"Bound", false}, {"Pareto", false}};
  const bool generates = std::ranges::any_of(points, &SweepPoint::generates);
  if (generates) headings.insert(headings.end(), {{"First token"}, {"A later token"}});
  for (const std::string_view field : sweep.accuracy_fields)
    headings.push_back({std::string(field)});
  const auto cells_of = [&](const SweepPoint& point) {
    std::vector<Cell> cells = figure_cells(point);
    for (const std::optional<double>& seconds :
         {point.first_token_seconds, point.later_token_seconds}) {
      if (generates) cells.push_back({seconds ? with_unit(*seconds, "s") : "", seconds});
    }
    for (const std::string_view field : sweep.accuracy_fields) {
      const std::optional<double> value = point.accuracy_in(field);
      cells.push_back({value ? fmt::format("{:.4g}", *value) : "", value});
    }
    return cells;
  };
  return points_card(
      sweep, "Points",
      "The Pareto front comes first; click a heading to sort. Energy and area are estimated.",
      points, headings, cells_of);
}

std::vector<Cell> reason_cells(const SweepPoint& point) { return {{shortened(point.status, 400)}}; }

}  // namespace

std::string sweep_page(const SweepSummary& sweep, const Texts& warnings) {
  std::vector<PointList> by_workload(sweep.workloads.size());
  PointList finished;
  PointList failed;
  for (const SweepPoint& point : sweep.points) {
    (point.is_ok() ? finished : failed).push_back(&point);
    if (point.is_ok()) by_workload.at(point.workload).push_back(&point);
  }
  const bool has_several = sweep.workloads.size() > 1;
  std::string html = notes(warnings) + notes(sweep.notes) +
                     (has_several ? verdict_line(choice_for_all(sweep)) : "");
  const std::vector<KeyValues> keys = plotted_keys(sweep);
  for (size_t i = 0; i < by_workload.size(); ++i) {
    if (has_several) html += fmt::format("<h2>{}</h2>\n", escaped(shortened(sweep.workloads[i])));
    html += workload_section(sweep, by_workload[i], keys);
  }

  std::ranges::stable_sort(finished, {}, [](const SweepPoint* point) {
    return std::tuple(!point->pareto, point->workload, point->seconds);
  });
  html += figures_card(sweep, finished);
  html += points_card(sweep, "Points without figures", "They failed, or were ruled out.", failed,
                      {{"Reason", false}}, reason_cells);
  return document(shortened(fmt::format("Sweep of {}", fmt::join(sweep.workloads, ", "))),
                  fmt::format("{} · {} · {} of {} points have figures", shortened(sweep.device),
                              sweep.dtype, grouped(finished.size()), grouped(sweep.points.size())),
                  html);
}

}  // namespace systole
