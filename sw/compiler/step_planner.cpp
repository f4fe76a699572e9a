#include "sw/compiler/step_planner.h"

#include <fmt/core.h>

#include <algorithm>

#include "sw/compiler/k_split.h"
#include "sw/compiler/ragged.h"

namespace systole {
namespace {

/// All that a plan depends on.
std::string key_of(const Operation& operation, const Mapping& mapping) {
  std::string key = fmt::format("{};{};{};", describe(operation.shape), describe(mapping.pinned),
                                mapping.workspace.bytes);
  for (const DType dtype : {operation.dtype, operation.b_dtype(), operation.output_dtype})
    key += info(dtype).name;
  for (const bool flag : {operation.c.has_value(), operation.bias.has_value(),
                          operation.unit == Unit::mma, operation.float_sums}) {
    key += flag ? '1' : '0';
  }
  const auto add_matrix = [&](const MatrixOperand& matrix) {
    key +=
        fmt::format(";{} {} {}", matrix.place.is_in_srams(), matrix.transposed, matrix.rows.size());
    for (const Axes* axes : {&matrix.rows, &matrix.groups}) {
      for (const Axis& axis : *axes) key += fmt::format(" {}x{}", axis.size, axis.stride);
    }
  };
  for (const MatrixOperand* matrix : matrices_in(operation)) add_matrix(*matrix);
  for (const SideOperand& side : operation.sides)
    key += fmt::format(";{} {} {}", static_cast<int>(side.side), info(side.dtype).name, side.run);
  if (!operation.tail) return key;
  for (const Tail::Operand& operand : operation.tail->operands)
    key += fmt::format(";{} {}", info(operand.dtype).name, operand.has_cols);
  for (const Instruction& instruction : operation.tail->code)
    key += info(instruction.function).name;
  return key;
}

}  // namespace

Capabilities within(Capabilities device, const Extent& workspace) {
  device.sram_bytes = workspace.bytes;
  return device;
}

std::vector<Extent> gaps_between(std::vector<Extent> taken, uint64_t sram_bytes) {
  std::ranges::sort(taken, {}, &Extent::address);
  taken.push_back({sram_bytes, 0});
  std::vector<Extent> gaps;
  uint64_t free_from = 0;
  for (const Extent& extent : taken) {
    gaps.push_back({free_from, extent.address - std::min(free_from, extent.address)});
    free_from = std::max(free_from, extent.end());
  }
  return gaps;
}

Extent largest_gap(std::vector<Extent> taken, uint64_t sram_bytes) {
  return std::ranges::max(gaps_between(std::move(taken), sram_bytes), {}, &Extent::bytes);
}

std::optional<size_t> product_before(const std::vector<PlannedStep>& steps, size_t step) {
  if (step == 0) return std::nullopt;
  const size_t before = step - (steps[step - 1].mapping.is_tail ? 2 : 1);
  if (!std::holds_alternative<Operation>(steps[before].mapping.operation)) return std::nullopt;
  return before;
}

bool StepPlanner::plan(PlannedStep& step) {
  Mapping& mapping = step.mapping;
  mapping.workspace = largest_gap(step.residents, device_.sram_bytes);
  const Capabilities device = within(device_, mapping.workspace);
  if (mapping.is_tail) return true;
  if (const auto* vector = std::get_if<VectorOperation>(&mapping.operation)) {
    const std::optional<VectorPlan> found = plan_vector(*vector, device);
    if (!found) return false;
    mapping.plan = *found;
    step.estimate = estimate(*vector, *found, device);
    return true;
  }
  if (const auto* attention = std::get_if<AttentionOperation>(&mapping.operation)) {
    const auto [known, is_new] = attention_plans_.try_emplace(fmt::format(
        "{};{};{}", key_of(*attention), describe(mapping.pinned), mapping.workspace.bytes));
    if (is_new) known->second = rank_plans(*attention, device, mapping.pinned);
    if (known->second.empty()) return false;
    mapping.plan = known->second.front().plan;
    step.estimate = known->second.front().estimate;
    return true;
  }
  const auto& operation = std::get<Operation>(mapping.operation);
  const auto [known, is_new] = plans_.try_emplace(
      operation.is_ragged() ? "ragged " + key_of(evened_out(operation, device), mapping)
                            : key_of(operation, mapping));
  if (is_new) known->second = rank_plans_and_splits(operation, device, options_, mapping.pinned, 1);
  if (known->second.empty()) return false;
  mapping.plan = known->second.front();
  step.estimate = known->second.front().estimate;
  return true;
}

bool StepPlanner::cuts_more_tiles(const PlannedStep& after, const PlannedStep& before) const {
  const auto* operation = std::get_if<Operation>(&after.mapping.operation);
  return operation != nullptr && keeps_tiles_whole(device_, operation->unit) &&
         after.estimate.compute_cycles > before.estimate.compute_cycles + 0.5;
}

}  // namespace systole
