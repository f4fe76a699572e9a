#include "tb/report/sweep_advice.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <tuple>

#include "tb/metrics/figures.h"
#include "tb/report/markup.h"

namespace systole {

std::string settings_of(const SweepSummary& sweep, const std::vector<std::string>& values) {
  std::vector<std::string> items;
  for (size_t i = 0; i < values.size(); ++i)
    items.push_back(fmt::format("{}={}", sweep.keys.at(i), shortened(values[i], 24)));
  return items.empty() ? "the device as it is" : fmt::format("{}", fmt::join(items, ", "));
}

const SweepPoint& best_for_its_area(const PointList& points) {
  return **std::ranges::min_element(points, {}, [](const SweepPoint* point) {
    return std::tuple(point->is_passed_over, point->seconds * point->area_mm2, point->seconds,
                      point->energy_pj);
  });
}

const SweepPoint& fastest(const PointList& points) {
  return **std::ranges::min_element(points, {}, [](const SweepPoint* point) {
    return std::tuple(point->is_passed_over, point->seconds, point->area_mm2, point->energy_pj);
  });
}

std::string choice_for_one(const SweepSummary& sweep, const PointList& points) {
  const SweepPoint& best = best_for_its_area(points);
  const SweepPoint& quickest = fastest(points);
  const std::string name = settings_of(sweep, best.values);
  if (points.size() == 1) return fmt::format("Only one point has figures: {}.", name);
  if (&best == &quickest)
    return fmt::format("Take {}: it is the fastest, and gives the most speed for its area.", name);
  return fmt::format(
      "Take {}: it gives the most speed for its area. The fastest, {}, is {} times as fast for {} "
      "times the area.",
      name, settings_of(sweep, quickest.values), figure(best.seconds / quickest.seconds),
      figure(ratio(quickest.area_mm2, best.area_mm2)));
}

std::string choice_for_all(const SweepSummary& sweep) {
  struct Score {
    size_t workloads = 0;
    bool is_passed_over = false;
    double log_cost = 0;
  };
  std::map<std::vector<std::string>, Score> scores;
  for (const SweepPoint& point : sweep.points) {
    if (!point.is_ok()) continue;
    Score& score = scores[point.values];
    ++score.workloads;
    score.is_passed_over |= point.is_passed_over;
    score.log_cost += std::log(point.seconds * point.area_mm2);
  }
  std::erase_if(scores,
                [&](const auto& each) { return each.second.workloads < sweep.workloads.size(); });
  if (scores.empty()) return "No point has figures for every workload.";
  const auto best = std::ranges::min_element(scores, {}, [](const auto& each) {
    return std::tuple(each.second.is_passed_over, each.second.log_cost);
  });
  return fmt::format(
      "For all {} workloads together, take {}: it gives the most speed for its area, by their "
      "geometric mean.",
      sweep.workloads.size(), settings_of(sweep, best->first));
}

std::string sweep_choice(const SweepSummary& sweep) {
  if (sweep.workloads.size() > 1) return choice_for_all(sweep);
  PointList finished;
  for (const SweepPoint& point : sweep.points) {
    if (point.is_ok()) finished.push_back(&point);
  }
  return finished.empty() ? "No point has figures." : choice_for_one(sweep, finished);
}

}  // namespace systole
