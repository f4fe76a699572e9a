#include <algorithm>
#include <span>
#include <utility>

#include "sw/compiler/convolution_plan.h"
#include "sw/compiler/step_planner.h"

namespace systole {
namespace {

/// A group with more channels and more filters than this is work for an engine, however small.
constexpr uint64_t kMostFewChannels = 16;
/// So much quicker by itself, the vector unit wins whatever the steps around it would gain.
constexpr double kClearWin = 1.5;
/// The engine keeps a layer unless the gain is beyond the error of the estimates.
constexpr double kLeastUnitGain = 0.02;
/// Lanes that work for less than this share of a layer's time are not what limits it.
constexpr double kLimitingShare = 0.75;

bool is_candidate(const Operation& product, const Capabilities& device) {
  // Without overlap, every product's compute cycles are those that SCALE-Sim gives.
  if (product.unit == Unit::array && device.array_overlap == 0) return false;
  if (why_not_on_vector_unit(product)) return false;
  const auto& conv = std::get<ConvShape>(product.shape);
  return std::min(conv.channels, conv.filters) / conv.groups <= kMostFewChannels;
}

/// A step and those on either side of it, as a list of their own.
class Neighbourhood {
 public:
  Neighbourhood(const std::vector<PlannedStep>& steps, size_t step)
      : first_(step - std::min<size_t>(step, 1)),
        middle_(step - first_),
        steps_(std::span(steps).subspan(first_, std::min(step + 2, steps.size()) - first_)) {}

  /// Of the other two.
  double cost_around() const { return cost_of(steps_) - steps_[middle_].estimate.cost; }

  /// Of all, after the later passes, with `middle` in the step's place.
  double cost_with(const PlannedStep& middle, const std::vector<Temporary>& temporaries,
                   StepPlanner& planner) const {
    std::vector<PlannedStep> steps(steps_.begin(), steps_.end());
    steps[middle_] = middle;
    std::vector<Temporary> inner;
    for (const Temporary& tensor : temporaries) {
      if (tensor.uses.front().step < first_ || tensor.uses.back().step >= first_ + steps.size())
        continue;
      for (Temporary::Use& use : inner.emplace_back(tensor).uses) use.step -= first_;
    }
    join_steps(steps, std::move(inner), planner);
    return cost_of(steps);
  }

 private:
  static double cost_of(std::span<const PlannedStep> steps) {
    double cost = 0;
    for (const PlannedStep& step : steps) cost += step.estimate.cost;
    return cost;
  }

  size_t first_, middle_;
  std::span<const PlannedStep> steps_;
};

/// On the engine, a convolution hides the vector work after it. On the vector unit, it hides
/// behind the product before it. So close cases are tried both ways.
bool is_quicker(const PlannedStep& moved, const std::vector<PlannedStep>& steps, size_t step,
                const std::vector<Temporary>& temporaries, StepPlanner& planner) {
  // Both units wait for the same memory, so there only quicker work within the core can gain.
  const double lanes = moved.estimate.compute_cycles;
  const Estimate& engine = steps[step].estimate;
  if (lanes < kLimitingShare * moved.estimate.cycles &&
      lanes > std::max(engine.compute_cycles, engine.step_cycles)) {
    return false;
  }
  const Neighbourhood neighbourhood(steps, step);
  const double on_engine = engine.cost;
  if (lanes > on_engine + neighbourhood.cost_around()) return false;
  const bool hides_work = step + 1 < steps.size() && steps[step + 1].mapping.is_on_vector_unit();
  const double hidden = hides_work ? steps[step + 1].estimate.cost : 0;
  if (kClearWin * (moved.estimate.cost + hidden) < on_engine) return true;
  return neighbourhood.cost_with(moved, temporaries, planner) + kLeastUnitGain * on_engine <
         neighbourhood.cost_with(steps[step], temporaries, planner);
}

}  // namespace

void choose_units(std::vector<PlannedStep>& steps, const std::vector<Temporary>& temporaries,
                  StepPlanner& planner) {
  // Backwards, so that each choice knows what would follow it on the vector unit.
  for (size_t i = steps.size(); i-- > 0;) {
    const auto* product = std::get_if<Operation>(&steps[i].mapping.operation);
    const Tiling& pinned = steps[i].mapping.pinned;
    const bool must_move = pinned.on_vector_unit == true;
    const bool may_move = planner.options().may_move_convolutions && pinned == Tiling();
    if (product == nullptr ||
        !(must_move || (may_move && is_candidate(*product, planner.device()))))
      continue;
    PlannedStep moved{{on_vector_unit(*product, pinned), pinned}};
    if (planner.plan(moved) && (must_move || is_quicker(moved, steps, i, temporaries, planner)))
      steps[i] = std::move(moved);
  }
}

}  // namespace systole
