#include <algorithm>
#include <cmath>

#include "sw/compiler/step_planner.h"

namespace systole {
namespace {

/// More would drive out what the steps between need, or be driven out by them.
constexpr double kMostL2Share = 0.25;
/// For about so many of its latencies the memory has nothing to do, as one step ends and the next
/// begins.
constexpr double kIdleLatencies = 3;
/// A product is worth it if its weights alone keep the memory busy for this share of its time.
constexpr double kLeastWeightsShare = 0.5;

bool is_product(const PlannedStep& step) {
  return std::holds_alternative<Operation>(step.mapping.operation);
}

void prefetch_for(size_t product, std::vector<PlannedStep>& steps, const Capabilities& device) {
  const auto& operation = std::get<Operation>(steps[product].mapping.operation);
  const Plan& plan = std::get<RatedPlan>(steps[product].mapping.plan).plan;
  const Place& b = operation.b.place;
  const double bytes_per_cycle = real(device.memory_bytes_per_megacycle) / 1e6;
  const double weights_cycles =
      real(operation.b_matrix().bytes(operation.b_dtype())) / bytes_per_cycle;
  if (operation.is_ragged() || b.is_in_srams() || b.is_scratch ||
      weights_cycles < kLeastWeightsShare * steps[product].estimate.cycles) {
    return;
  }

  // Back to the step that last keeps the memory busy, or as far as the L2 can bridge.
  const double most_cycles = kMostL2Share * real(device.l2_bytes) / bytes_per_cycle;
  const double between_steps = kIdleLatencies * real(device.memory_latency_cycles);
  double idle_cycles = between_steps;
  size_t host = product - 1;
  for (; host > 0 && steps[host].mapping.is_on_vector_unit(); --host) {
    if (steps[host].mapping.is_tail) continue;
    if (steps[host].estimate.cycles > most_cycles) break;
    idle_cycles += steps[host].estimate.cycles + between_steps;
  }
  for (size_t step = host; step < product; ++step) {
    if (places_of(steps[step].mapping.operation).back()->overlaps(b)) return;
  }
  const double slice_cycles =
      real(Matrix{operation.b_rows(plan.block.k), plan.block.groups * plan.block.n}.bytes(
          operation.b_dtype())) *
      real(plan.cores()) / WeightsAhead::kParts / bytes_per_cycle;
  const auto slices = static_cast<uint64_t>(
      std::min(std::ceil(idle_cycles / slice_cycles), std::round(most_cycles / slice_cycles)));
  if (slices > 0) steps[host].mapping.weights_ahead = {operation, plan, slices};
}

}  // namespace

void prefetch_weights(std::vector<PlannedStep>& steps, const Capabilities& device) {
  if (device.l2_bytes == 0 || device.memory_bytes_per_megacycle == 0) return;
  for (size_t step = 1; step < steps.size(); ++step) {
    if (is_product(steps[step])) prefetch_for(step, steps, device);
  }
}

}  // namespace systole
