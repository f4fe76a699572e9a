#include <algorithm>
#include <cmath>

#include "sw/compiler/convolution_commands.h"
#include "sw/compiler/piece_commands.h"
#include "sw/compiler/step_planner.h"

namespace systole {
namespace {

/// What runs after the product's last block is hidden by nothing, so both are cut finely.
constexpr uint64_t kOverlappedPieces = 32;
constexpr uint64_t kOverlappedBands = 8;
constexpr uint64_t kFinestBands = 64;
/// Of the free SRAM, what the vector step may take for its slots.
constexpr uint64_t kSlotShare = 4;
/// Less than this share of the two steps' time is within the error of their estimates.
constexpr double kLeastGain = 0.005;

/// A product and the vector step after it, planned to run side by side.
struct Pair {
  PlannedStep product, reader;
  double cost() const { return product.estimate.cost + reader.estimate.cost; }
};

/// Blocks finish in the order of the output's addresses, a band of rows at a time.
bool has_plain_rows(const Operation& product) {
  return groups_of(product.shape) == 1 && !product.is_ragged() && product.d.rows.size() <= 1;
}

bool may_overlap(const Mapping& product, const VectorOperation& reader) {
  const auto is_overwritten = [&](const Place* place) {
    return place->overlaps(reader.result.place);
  };
  return !reader.lookup && has_plain_rows(std::get<Operation>(product.operation)) &&
         std::ranges::none_of(places_of(product.operation), is_overwritten);
}

/// Of both steps; nothing if one has taken the place of another.
std::optional<std::vector<Extent>> joint_residents(const Pair& pair) {
  std::vector<Extent> all = pair.product.residents;
  for (const Extent& resident : pair.reader.residents) {
    if (std::ranges::count(pair.product.residents, resident) > 0) continue;
    const auto is_in_the_way = [&](const Extent& other) { return other.overlaps(resident); };
    if (std::ranges::any_of(all, is_in_the_way)) return std::nullopt;
    all.push_back(resident);
  }
  return all;
}

/// Of each operand, from the first element that a piece reads through the last.
std::vector<Place> places_read(const VectorOperation& reader, const VectorPlan& plan,
                               uint64_t piece) {
  std::vector<Place> places(reader.operands.size());
  if (reader.convolution) {
    std::ranges::transform(reader.operands, places.begin(), &VectorOperand::place);
    places.front() = ConvolutionCommands(reader, plan, piece).pixels_place();
    return places;
  }
  const PieceCommands commands(reader, plan, piece, 0);
  for (size_t tensor = 0; tensor < places.size(); ++tensor)
    places[tensor] = commands.place_of(tensor);
  return places;
}

/// The first so many of the product's blocks have all that lies in those places.
uint64_t blocks_read(const std::vector<Place>& places, const Operation& product, const Plan& plan) {
  const Dims whole = dims_of(product.shape);
  const Dims counts = count_blocks(whole, plan.block);
  const Place& d = product.d.place;
  uint64_t bytes = 0;
  for (const Place& read : places) {
    if (read.overlaps(d)) bytes = std::max(bytes, read.extent.end() - d.extent.address);
  }
  if (bytes > 0 && plan.order.n_outer && counts.n > 1) return counts.m * counts.n;
  const uint64_t rows = ceil_div(bytes, row_bytes(product.output_dtype, product.d.pitch(whole.n)));
  return std::min(ceil_div(rows, plan.block.m), counts.m) * counts.n;
}

/// Paces the pieces by the estimates, and takes those that would mostly be over before the product
/// is. Each comes at least a block after what it reads, so that its loads hold up no others.
std::vector<PiecesAhead::Piece> pieces_ahead(const Pair& pair, const VectorPlan& pieces) {
  const auto& product = std::get<Operation>(pair.product.mapping.operation);
  const auto& reader = std::get<VectorOperation>(pair.reader.mapping.operation);
  const Plan& plan = std::get<RatedPlan>(pair.product.mapping.plan).plan;
  const Estimate& estimate = pair.product.estimate;
  const uint64_t blocks = count_sum_blocks(count_blocks(dims_of(product.shape), plan.block));
  // The product has the first claim on the vector unit and on the memory.
  const auto blocks_for = [&](double cycles, double taken) {
    return cycles / real(pieces.bands) * real(blocks) / std::max(estimate.cycles - taken, 1.0);
  };
  const double length =
      std::max(blocks_for(pair.reader.estimate.compute_cycles, estimate.vector_cycles),
               blocks_for(pair.reader.estimate.transfer_cycles, estimate.transfer_cycles));
  std::vector<PiecesAhead::Piece> ahead;
  for (double time = 0; ahead.size() < pieces.bands; time += length) {
    const uint64_t reads = blocks_read(places_read(reader, pieces, ahead.size()), product, plan);
    time = std::max(time, real(reads));
    if (time + length / 2 > real(blocks)) break;
    ahead.push_back({reads, std::max(reads + 1, static_cast<uint64_t>(std::ceil(time)))});
  }
  return ahead;
}

/// With the product's tiling held to `tiling`.
std::optional<Pair> overlapped(Pair pair, const Tiling& tiling, StepPlanner& planner) {
  const std::optional<std::vector<Extent>> residents = joint_residents(pair);
  if (!residents) return std::nullopt;
  const auto& reader = std::get<VectorOperation>(pair.reader.mapping.operation);
  Extent slots = largest_gap(*residents, planner.device().sram_bytes);
  slots.bytes /= kSlotShare;
  std::optional<VectorPlan> plan =
      plan_vector(reader, within(planner.device(), slots), kOverlappedPieces);
  if (!plan || plan->parts > 1) return std::nullopt;
  slots.bytes = 0;
  for (const VectorOperand* tensor : tensors_of(reader))
    slots.bytes += plan->slots * slot_bytes(reader, *tensor, plan->tile);
  if (slots.bytes > pair.reader.mapping.workspace.bytes) return std::nullopt;

  // Smaller pieces may read more, and in shorter runs.
  pair.reader.estimate = estimate(reader, *plan, planner.device());

  const PlannedStep alone = pair.product;
  pair.product.residents = *residents;
  if (slots.bytes > 0) pair.product.residents.push_back(slots);
  pair.product.mapping.pinned = tiling;
  if (!planner.plan(pair.product) || planner.cuts_more_tiles(pair.product, alone))
    return std::nullopt;
  pair.product.mapping.pinned = alone.mapping.pinned;

  std::vector<PiecesAhead::Piece> pieces = pieces_ahead(pair, *plan);
  if (pieces.empty()) return std::nullopt;
  plan->workspace = slots;
  plan->first_band = pieces.size();
  const double share_left = 1 - real(pieces.size()) / real(plan->bands);
  pair.reader.estimate.cost *= share_left;
  pair.reader.estimate.cycles *= share_left;
  pair.reader.mapping.plan = *plan;
  pair.product.mapping.ahead = {reader, *plan, std::move(pieces)};
  return pair;
}

/// As the user has it, and with what they leave open set to finish rows early.
std::vector<Tiling> tilings_to_try(const Mapping& mapping, const Capabilities& device) {
  const auto& product = std::get<Operation>(mapping.operation);
  const Plan& plan = std::get<RatedPlan>(mapping.plan).plan;
  Tiling by_rows = mapping.pinned;
  by_rows.n_outer = by_rows.n_outer.value_or(false);
  const auto in_bands = [&](uint64_t bands) {
    Tiling tiling = by_rows;
    tiling.m = tiling.m.value_or(
        round_up(ceil_div(dims_of(product.shape).m, bands), tile_of(product, device, plan.swap).m));
    return tiling;
  };
  // Each band may load all of B again.
  return {by_rows, in_bands(2), in_bands(kOverlappedBands), in_bands(kFinestBands)};
}

}  // namespace

void overlap_steps(std::vector<PlannedStep>& steps, StepPlanner& planner) {
  if (planner.device().cores > 1) return;
  for (size_t i = 0; i < steps.size(); ++i) {
    const auto* reader = std::get_if<VectorOperation>(&steps[i].mapping.operation);
    const std::optional<size_t> product = product_before(steps, i);
    if (reader == nullptr || steps[i].mapping.is_tail || !product ||
        !may_overlap(steps[*product].mapping, *reader)) {
      continue;
    }
    const Pair apart{steps[*product], steps[i]};
    double least_cost = apart.cost() * (1 - kLeastGain);
    for (const Tiling& tiling : tilings_to_try(apart.product.mapping, planner.device())) {
      std::optional<Pair> pair = overlapped(apart, tiling, planner);
      if (!pair || pair->cost() >= least_cost) continue;
      least_cost = pair->cost();
      steps[*product] = std::move(pair->product);
      steps[i] = std::move(pair->reader);
    }
  }
}

}  // namespace systole
