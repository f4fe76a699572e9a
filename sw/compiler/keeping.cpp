#include <algorithm>

#include "sw/compiler/step_planner.h"

namespace systole {
namespace {

/// An output that waits for more steps than this goes to memory. It bounds the mapper's time.
constexpr size_t kLongestStay = 64;
/// An output stays unless that is expected to cost more than this share of its steps' time.
constexpr double kKeepingTolerance = 0.01;
/// An overlap that keeping it would spoil is less sure than what keeping gains.
constexpr double kOverlapWeight = 0.5;
constexpr uint64_t kAlignmentBytes = 64;
/// An output is safe in the L2 if no more than this share of it is used while it waits there.
constexpr double kSafeL2Share = 0.5;

class Keeper {
 public:
  Keeper(std::vector<PlannedStep>& steps, StepPlanner& planner)
      : steps_(steps), planner_(planner), device_(planner.device()) {}

  void consider(const Temporary& tensor) {
    const Keeping keeping = can_move(tensor) ? find_place(tensor) : Keeping::result;
    for (const auto& [step, place] : tensor.uses) {
      Mapping& mapping = steps_[step].mapping;
      if (place + 1 == places_of(mapping.operation).size()) mapping.keeping = keeping;
    }
  }

 private:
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

  /// One core reaches its own SRAM best of all. Several keep theirs for buffers if the L2 will do.
  Keeping find_place(const Temporary& tensor) {
    const Keeping keeping =
        device_.cores > 1 && is_safe_in_l2(tensor) ? Keeping::in_l2 : try_srams(tensor);
    if (keeping == Keeping::kept || tensor.memory.bytes > device_.l2_bytes) return keeping;
    for (const auto& [step, place] : tensor.uses)
      places_of(steps_[step].mapping.operation)[place]->is_scratch = true;
    return Keeping::in_l2;
  }

  bool is_safe_in_l2(const Temporary& tensor) const {
    double room = kSafeL2Share * real(device_.l2_bytes);
    for (size_t step = tensor.uses.front().step; step <= tensor.uses.back().step && room > 0;
         ++step) {
      for (const Place* place : places_of(steps_[step].mapping.operation))
        room -= place->is_in_srams() ? 0 : real(place->extent.bytes);
    }
    return room > 0;
  }

  /// Several cores hold it in stripes, at the same local place in each.
  Keeping try_srams(const Temporary& tensor) {
    const uint64_t cores = device_.cores;
    if (!planner_.options().may_keep_outputs) return Keeping::turned_off;
    if (cores > 1 && device_.striped_srams == 0) return Keeping::out_of_reach;
    const size_t first = tensor.uses.front().step;
    const size_t last = tensor.uses.back().step;
    if (last - first > kLongestStay) return Keeping::read_late;

    const std::span<PlannedStep> before = std::span(steps_).subspan(first, last + 1 - first);
    const uint64_t bytes =
        round_up(ceil_div(tensor.memory.bytes, cores), cores > 1 ? kStripeBytes : kAlignmentBytes);
    // Clear of what the step before has there, if it can be, so that the two may overlap.
    const size_t early = first_to_overlap(first);
    std::optional<Extent> place =
        place_for(bytes, std::span(steps_).subspan(early, last + 1 - early));
    double gain = place && early < first ? -kOverlapWeight * lost_overlap(early, first, *place) : 0;
    if (!place) place = place_for(bytes, before);
    if (!place) return Keeping::no_space;

    const uint64_t address = cores > 1 ? striped_address(cores, place->address) : place->address;
    std::vector<PlannedStep> after(before.begin(), before.end());
    for (const Temporary::Use& use : tensor.uses) {
      Place& moved = *places_of(after[use.step - first].mapping.operation)[use.place];
      moved.extent.address += address - tensor.memory.address;
      moved.on_chip = cores == 1;
    }
    for (size_t i = 0; i < after.size(); ++i) {
      after[i].residents.push_back(*place);
      if (!planner_.plan(after[i])) return Keeping::no_space;
      if (planner_.cuts_more_tiles(after[i], before[i])) return Keeping::slower;
      gain += before[i].estimate.cost * (1 + kKeepingTolerance) - after[i].estimate.cost;
    }
    if (gain < 0) return Keeping::slower;
    std::ranges::move(after, before.begin());
    return Keeping::kept;
  }

  /// To run beside `product`, the output of `reader` must have its place during that too. The cost
  /// is what that slows the product by, or else all that the product would have hidden.
  double lost_overlap(size_t product, size_t reader, const Extent& place) {
    if (device_.cores > 1 || steps_[reader].mapping.is_tail) return 0;
    const Estimate& alone = steps_[product].estimate;
    const double hidden = std::min(steps_[reader].estimate.cost, alone.cycles);
    PlannedStep crowded = steps_[product];
    crowded.residents.push_back(place);
    if (!planner_.plan(crowded)) return hidden;
    return std::clamp(crowded.estimate.cost - alone.cost, 0.0, hidden);
  }

  size_t first_to_overlap(size_t step) const {
    if (!steps_[step].mapping.is_on_vector_unit()) return step;
    return product_before(steps_, step).value_or(step);
  }

  /// Of the ends of the gaps that stay free during `steps`, the one that leaves them most room.
  std::optional<Extent> place_for(uint64_t bytes, std::span<const PlannedStep> steps) const {
    std::vector<Extent> taken;
    for (const PlannedStep& step : steps)
      taken.insert(taken.end(), step.residents.begin(), step.residents.end());
    std::optional<Extent> best;
    uint64_t most_bytes = 0;
    for (const Extent& gap : gaps_between(std::move(taken), device_.sram_bytes)) {
      if (gap.bytes < bytes) continue;
      for (const uint64_t address : {gap.address, gap.end() - bytes}) {
        uint64_t free_bytes = 0;
        for (const PlannedStep& step : steps) {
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

  std::vector<PlannedStep>& steps_;
  StepPlanner& planner_;
  const Capabilities& device_;
};

}  // namespace

void keep_outputs(std::vector<PlannedStep>& steps, const std::vector<Temporary>& temporaries,
                  StepPlanner& planner) {
  Keeper keeper(steps, planner);
  for (const Temporary& tensor : temporaries) keeper.consider(tensor);
}

}  // namespace systole
