#include "sw/compiler/mapping.h"

#include <algorithm>
#include <utility>

#include "sw/compiler/convolution_plan.h"
#include "sw/compiler/k_split.h"
#include "sw/compiler/step_planner.h"

namespace systole {
namespace {

/// More would only fill the load queue.
constexpr uint64_t kMostPrefetchedSlices = 16;

uint64_t slices_loaded_in(double cycles, const Operation& operation, const Plan& plan,
                          const Capabilities& device) {
  double bytes_per_cycle = real(device.dma_bytes_per_cycle);
  if (device.memory_bytes_per_megacycle > 0) {
    bytes_per_cycle = std::min(bytes_per_cycle,
                               real(device.memory_bytes_per_megacycle) / 1e6 / real(plan.cores()));
  }
  const double slice_bytes =
      real(Matrix{operation.b_rows(plan.block.k), plan.block.groups * plan.block.n}.bytes(
          operation.b_dtype()));
  return static_cast<uint64_t>(
      std::clamp(cycles * bytes_per_cycle / slice_bytes, 1.0, real(kMostPrefetchedSlices)));
}

void set_workspace(RatedPlan& rated, const Extent& workspace) { rated.plan.workspace = workspace; }
void set_workspace(auto& plan, const Extent& workspace) { plan.workspace = workspace; }

std::vector<Mapping> finished(std::vector<PlannedStep> steps, const Capabilities& device) {
  std::vector<Mapping> mappings;
  mappings.reserve(steps.size());
  double idle_bus_cycles = 0;
  for (PlannedStep& step : steps) {
    Mapping& mapping = mappings.emplace_back(std::move(step.mapping));
    mapping.estimate = step.estimate;
    std::visit([&](auto& plan) { set_workspace(plan, mapping.workspace); }, mapping.plan);
    if (mapping.is_tail) {
      Mapping& product = mappings[mappings.size() - 2];
      *places_of(mapping.operation).back() = *places_of(product.operation).back();
      mapping.keeping = std::exchange(product.keeping, Keeping::in_tail);
      continue;
    }
    if (auto* rated = std::get_if<RatedPlan>(&mapping.plan)) {
      rated->plan.prefetched_slices = slices_loaded_in(
          idle_bus_cycles, std::get<Operation>(mapping.operation), rated->plan, device);
    }
    idle_bus_cycles = step.estimate.tail_cycles;
  }
  return mappings;
}

}  // namespace

void join_steps(std::vector<PlannedStep>& steps, std::vector<Temporary> temporaries,
                StepPlanner& planner) {
  fuse_tails(steps, temporaries, planner);
  keep_outputs(steps, temporaries, planner);
  overlap_steps(steps, planner);
}

std::vector<Mapping> map_steps(std::vector<Step> steps, std::vector<Temporary> temporaries,
                               const Capabilities& device, const MapperOptions& options) {
  StepPlanner planner(device, options);
  std::vector<PlannedStep> planned;
  planned.reserve(steps.size());
  for (Step& step : steps) {
    planned.push_back({{std::move(step.operation), step.pinned}});
    planner.plan(planned.back());
  }
  choose_units(planned, temporaries, planner);
  join_steps(planned, std::move(temporaries), planner);
  prefetch_weights(planned, device);
  return finished(std::move(planned), device);
}

std::optional<Tiling> tiling_of(const Mapping& mapping) {
  if (const auto* attention = std::get_if<AttentionPlan>(&mapping.plan)) return attention->tiling();
  if (const auto* rated = std::get_if<RatedPlan>(&mapping.plan)) return rated->plan.tiling();
  const auto* vector = std::get_if<VectorOperation>(&mapping.operation);
  if (vector == nullptr || !vector->convolution) return std::nullopt;
  return ConvolutionTile::of(std::get<VectorPlan>(mapping.plan).tile).tiling();
}

void relocate(Mapping& mapping, uint64_t base_address) {
  const auto move = [&](Place& place) {
    place.extent.address += place.is_in_srams() ? 0 : base_address;
  };
  for (Place* place : places_of(mapping.operation)) move(*place);
  if (mapping.weights_ahead) move(mapping.weights_ahead->operation.b.place);
  if (auto* attention = std::get_if<AttentionOperation>(&mapping.operation))
    attention->partials.address += base_address;
  if (!mapping.ahead) return;
  for (VectorOperand& operand : mapping.ahead->operation.operands) move(operand.place);
  move(mapping.ahead->operation.result.place);
}

std::vector<RatedPlan> alternatives_to(const Mapping& mapping, const Capabilities& device,
                                       const MapperOptions& options, size_t most) {
  std::vector<RatedPlan> plans;
  for (const RatedPlan& rated : rank_plans_and_splits(std::get<Operation>(mapping.operation),
                                                      within(device, mapping.workspace), options,
                                                      mapping.pinned, 16 * most)) {
    const auto is_same = [&](const RatedPlan& other) {
      return other.plan.tiling() == rated.plan.tiling();
    };
    if (plans.size() < most && std::ranges::none_of(plans, is_same)) plans.push_back(rated);
  }
  return plans;
}

}  // namespace systole
