#include "tb/explore/pareto.h"

#include <algorithm>
#include <map>
#include <tuple>

namespace systole {
namespace {

/// The least energy seen at each area or below it, which falls as the area rises.
class Staircase {
 public:
  /// False if an earlier pair is as good in both.
  bool add(double area, double energy) {
    const auto above = steps_.upper_bound(area);
    if (above != steps_.begin() && std::prev(above)->second <= energy) return false;
    auto step = steps_.lower_bound(area);
    while (step != steps_.end() && step->second >= energy) step = steps_.erase(step);
    steps_.emplace_hint(step, area, energy);
    return true;
  }

 private:
  std::map<double, double> steps_;
};

auto costs(const SweepPoint* point) {
  return std::tuple(point->workload, point->seconds, point->area_mm2, point->energy_pj);
}

}  // namespace

void mark_pareto_front(std::span<SweepPoint> points) {
  std::vector<SweepPoint*> ranked;
  for (SweepPoint& point : points) {
    point.pareto = false;
    if (point.is_ok() && !point.is_passed_over) ranked.push_back(&point);
  }
  // In this order, only an earlier point can beat a later one.
  std::ranges::sort(ranked, {}, costs);
  Staircase faster;
  const SweepPoint* before = nullptr;
  for (SweepPoint* point : ranked) {
    if (before != nullptr && before->workload != point->workload) faster = {};
    const bool is_tie = before != nullptr && costs(before) == costs(point);
    point->pareto = is_tie ? before->pareto : faster.add(point->area_mm2, point->energy_pj);
    before = point;
  }
}

}  // namespace systole
