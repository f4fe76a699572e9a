#include "sw/compiler/mapping.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

namespace systole {
namespace {

/// An output that waits for more steps than this goes to memory. It bounds the mapper's time.
constexpr size_t kLongestStay = 64;
/// An output stays unless that is expected to cost more than this share of its steps' time.
constexpr double kKeepingTolerance = 0.01;
constexpr uint64_t kAlignmentBytes = 64;
/// More would only fill the load queue.
constexpr uint64_t kMostPrefetchedSlices = 16;

Capabilities within(Capabilities device, const Extent& workspace) {
  device.sram_bytes = workspace.bytes;
  return device;
}

/// The parts of the SRAM that `taken` leave free, in order.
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

/// A vector layer's lanes, bus and memory work at once, and all else is small.
Estimate estimate(const VectorOperation& operation, const VectorPlan& plan,
                  const Capabilities& device) {
  double bytes = 0;
  for (const VectorOperand* tensor : tensors_of(operation)) {
    const uint64_t sweeps = tensor == &operation.result ? 1 : plan.sweeps;
    bytes += real(slot_bytes(operation, *tensor, operation.loop.sizes)) * real(sweeps);
  }
  const double memory_rate = real(device.memory_bytes_per_megacycle) / 1e6;
  const double transfer = std::max(bytes / real(device.dma_bytes_per_cycle * plan.cores),
                                   memory_rate > 0 ? bytes / memory_rate : 0);
  const double compute = real(elements_in(operation.loop.sizes)) *
                         real(operation.loop.taps() * operation.code.size()) /
                         real(device.vector_lanes * plan.cores);
  const double cycles = std::max(compute, transfer);
  return {cycles, compute, transfer, bytes > 0 ? compute / real(plan.pieces()) : compute, cycles};
}

class NetworkMapper {
 public:
  NetworkMapper(std::vector<Step> steps, const Capabilities& device, const MapperOptions& options)
      : device_(device), options_(options) {
    steps_.reserve(steps.size());
    for (Step& step : steps) {
      steps_.push_back({{std::move(step.operation), step.pinned}});
      plan(steps_.back());
    }
  }

  void consider_keeping(const Temporary& tensor) {
    const Keeping keeping = try_to_keep(tensor);
    for (const auto& [step, place] : tensor.uses) {
      Mapping& mapping = steps_[step].mapping;
      if (place + 1 == places_of(mapping.operation).size()) mapping.keeping = keeping;
    }
  }

  std::vector<Mapping> mappings() {
    std::vector<Mapping> mappings;
    double tail_cycles = 0;
    for (Planned& step : steps_) {
      Mapping& mapping = mappings.emplace_back(std::move(step.mapping));
      if (auto* rated = std::get_if<RatedPlan>(&mapping.plan)) {
        rated->plan.workspace = mapping.workspace;
        rated->plan.prefetched_slices =
            slices_loaded_in(tail_cycles, std::get<Operation>(mapping.operation), rated->plan);
      } else {
        std::get<VectorPlan>(mapping.plan).workspace = mapping.workspace;
      }
      tail_cycles = step.estimate.tail_cycles;
    }
    return mappings;
  }

 private:
  struct Planned {
    Mapping mapping;
    std::vector<Extent> residents;  ///< Outputs that are in the SRAM meanwhile.
    Estimate estimate;
  };

  /// Returns false if nothing fits beside the step's residents.
  bool plan(Planned& step) {
    Mapping& mapping = step.mapping;
    mapping.workspace = largest_gap(step.residents, device_.sram_bytes);
    const Capabilities device = within(device_, mapping.workspace);
    if (const auto* vector = std::get_if<VectorOperation>(&mapping.operation)) {
      const std::optional<VectorPlan> found = plan_vector(*vector, device);
      if (!found) return false;
      mapping.plan = *found;
      step.estimate = estimate(*vector, *found, device);
      return true;
    }
    const auto& operation = std::get<Operation>(mapping.operation);
    const auto [known, is_new] = plans_.try_emplace(key_of(operation, mapping));
    if (is_new) known->second = rank_plans(operation, device, options_.may_swap, mapping.pinned, 1);
    if (known->second.empty()) return false;
    mapping.plan = known->second.front();
    step.estimate = known->second.front().estimate;
    return true;
  }

  /// All that a plan depends on. Networks repeat their shapes.
  static std::string key_of(const Operation& operation, const Mapping& mapping) {
    std::string key = fmt::format("{};{};{};", describe(operation.shape), describe(mapping.pinned),
                                  mapping.workspace.bytes);
    for (const DType dtype : {operation.dtype, operation.b_dtype(), operation.output_dtype})
      key += info(dtype).name;
    for (const bool flag : {operation.c.has_value(), operation.bias.has_value(),
                            operation.unit == Unit::mma, operation.float_sums}) {
      key += flag ? '1' : '0';
    }
    const MatrixOperand none;
    for (const MatrixOperand* matrix :
         {&operation.a, &operation.b, &operation.d, operation.c ? &*operation.c : &none,
          operation.bias ? &*operation.bias : &none}) {
      key +=
          fmt::format(";{} {} {}", matrix->place.on_chip, matrix->transposed, matrix->rows.size());
      for (const Axes* axes : {&matrix->rows, &matrix->groups}) {
        for (const Axis& axis : *axes) key += fmt::format(" {}x{}", axis.size, axis.stride);
      }
    }
    return key;
  }

  /// A command may not read local memory that it writes.
  bool can_move(const Temporary& tensor) const {
    for (size_t i = 0; i < tensor.uses.size(); ++i) {
      const auto [step, place] = tensor.uses[i];
      const AnyOperation& operation = steps_[step].mapping.operation;
      const bool also_reads = i > 0 && tensor.uses[i - 1].step == step;
      if (!may_be_on_chip(operation, place) ||
          (also_reads && place + 1 == places_of(operation).size()))
        return false;
    }
    return true;
  }

  Keeping try_to_keep(const Temporary& tensor) {
    if (!can_move(tensor)) return Keeping::result;
    if (!options_.may_keep_outputs) return Keeping::turned_off;
    if (device_.cores > 1) return Keeping::several_cores;
    const size_t first = tensor.uses.front().step;
    const size_t last = tensor.uses.back().step;
    if (last - first > kLongestStay) return Keeping::read_late;

    const std::span<Planned> before = std::span(steps_).subspan(first, last + 1 - first);
    const std::optional<Extent> place =
        place_for(round_up(tensor.memory.bytes, kAlignmentBytes), before);
    if (!place) return Keeping::no_space;

    std::vector<Planned> after(before.begin(), before.end());
    for (const Temporary::Use& use : tensor.uses) {
      Place& moved = *places_of(after[use.step - first].mapping.operation)[use.place];
      moved.extent.address += place->address - tensor.memory.address;
      moved.on_chip = true;
    }
    double gain = 0;
    for (size_t i = 0; i < after.size(); ++i) {
      after[i].residents.push_back(*place);
      if (!plan(after[i])) return Keeping::no_space;
      if (cuts_more_tiles(after[i], before[i])) return Keeping::slower;
      gain += before[i].estimate.cost * (1 + kKeepingTolerance) - after[i].estimate.cost;
    }
    if (gain < 0) return Keeping::slower;
    std::ranges::move(after, before.begin());
    return Keeping::kept;
  }

  /// Without overlap, a layer's compute cycles must not depend on the layers around it.
  bool cuts_more_tiles(const Planned& after, const Planned& before) const {
    const auto* operation = std::get_if<Operation>(&after.mapping.operation);
    return operation != nullptr && operation->unit == Unit::array && device_.array_overlap == 0 &&
           after.estimate.compute_cycles > before.estimate.compute_cycles + 0.5;
  }

  /// Of the ends of the gaps that stay free during `steps`, the one that leaves them most room.
  std::optional<Extent> place_for(uint64_t bytes, std::span<const Planned> steps) const {
    std::vector<Extent> taken;
    for (const Planned& step : steps)
      taken.insert(taken.end(), step.residents.begin(), step.residents.end());
    std::optional<Extent> best;
    uint64_t most_bytes = 0;
    for (const Extent& gap : gaps_between(std::move(taken), device_.sram_bytes)) {
      if (gap.bytes < bytes) continue;
      for (const uint64_t address : {gap.address, gap.end() - bytes}) {
        uint64_t free_bytes = 0;
        for (const Planned& step : steps) {
          std::vector<Extent> residents = step.residents;
          residents.push_back({address, bytes});
          free_bytes += largest_gap(std::move(residents), device_.sram_bytes).bytes;
        }
        if (best && free_bytes <= most_bytes) continue;
        best = {address, bytes};
        most_bytes = free_bytes;
      }
    }
    return best;
  }

  uint64_t slices_loaded_in(double cycles, const Operation& operation, const Plan& plan) const {
    double bytes_per_cycle = real(device_.dma_bytes_per_cycle);
    if (device_.memory_bytes_per_megacycle > 0) {
      bytes_per_cycle = std::min(
          bytes_per_cycle, real(device_.memory_bytes_per_megacycle) / 1e6 / real(plan.order.cores));
    }
    const double slice_bytes =
        real(Matrix{plan.block.k, plan.block.groups * plan.block.n}.bytes(operation.b_dtype()));
    return static_cast<uint64_t>(
        std::clamp(cycles * bytes_per_cycle / slice_bytes, 1.0, real(kMostPrefetchedSlices)));
  }

  const Capabilities& device_;
  MapperOptions options_;
  std::vector<Planned> steps_;
  std::map<std::string, std::vector<RatedPlan>> plans_;
};

}  // namespace

std::vector<Mapping> map_steps(std::vector<Step> steps, const std::vector<Temporary>& temporaries,
                               const Capabilities& device, const MapperOptions& options) {
  NetworkMapper mapper(std::move(steps), device, options);
  for (const Temporary& tensor : temporaries) mapper.consider_keeping(tensor);
  return mapper.mappings();
}

std::vector<RatedPlan> alternatives_to(const Mapping& mapping, const Capabilities& device,
                                       bool may_swap, size_t most) {
  std::vector<RatedPlan> plans;
  for (const RatedPlan& rated :
       rank_plans(std::get<Operation>(mapping.operation), within(device, mapping.workspace),
                  may_swap, mapping.pinned, 16 * most)) {
    const auto is_same = [&](const RatedPlan& other) {
      return other.plan.tiling() == rated.plan.tiling();
    };
    if (plans.size() < most && std::ranges::none_of(plans, is_same)) plans.push_back(rated);
  }
  return plans;
}

}  // namespace systole
