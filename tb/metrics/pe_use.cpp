#include "tb/metrics/pe_use.h"

#include <array>
#include <numeric>
#include <utility>

#include "sw/compiler/attention_space.h"
#include "sw/ir/ragged.h"
#include "tb/metrics/figures.h"

namespace systole {
namespace {

/// So many pieces of one length.
struct Pieces {
  uint64_t length, count;
};

/// The whole pieces, and the ragged one if there is any.
std::array<Pieces, 2> cut(uint64_t whole, uint64_t length) {
  return {{{length, whole / length}, {whole % length, whole % length > 0 ? 1U : 0U}}};
}

/// For each bin along one side, how often a tile covers one of its PEs.
struct Cover {
  explicit Cover(PeSide of) : side(of), times(of.bins()) {}

  /// Every tile starts at the first PE.
  void add(const Pieces& blocks, uint64_t tile_length) {
    for (const Pieces& tiles : cut(blocks.length, tile_length)) {
      for (uint64_t bin = 0; bin < times.size() && side.begin(bin) < tiles.length; ++bin) {
        const uint64_t covered = std::min(side.end(bin), tiles.length) - side.begin(bin);
        times[bin] += blocks.count * tiles.count * covered;
      }
    }
  }

  PeSide side;
  std::vector<uint64_t> times;
};

Cover cover(PeSide side, uint64_t whole, uint64_t block) {
  Cover result(side);
  for (const Pieces& blocks : cut(whole, block)) result.add(blocks, side.pes);
  return result;
}

/// Along N, where groups that share a tile lie side by side.
Cover cover_with_groups(PeSide side, const Dims& whole, const Plan& plan) {
  Cover result(side);
  for (const Pieces& groups : cut(whole.groups, plan.block.groups)) {
    for (const Pieces& n : cut(whole.n, plan.block.n)) {
      if (n.count == 0) continue;
      const uint64_t blocks = groups.count * n.count;
      if (const uint64_t sharing = std::min(plan.tile_groups, side.pes / n.length); sharing > 1) {
        result.add({groups.length * n.length, blocks}, sharing * n.length);
      } else {
        result.add({n.length, groups.length * blocks}, side.pes);
      }
    }
  }
  return result;
}

void add(PeUse& use, const Cover& rows, const Cover& cols, uint64_t macs_a_cover) {
  auto macs = use.macs.begin();
  for (const uint64_t down : rows.times) {
    for (const uint64_t across : cols.times) *macs++ += down * across * macs_a_cover;
  }
}

void add_product(PeUse& use, const Dims& whole, const Plan& plan, Dataflow dataflow,
                 uint64_t times) {
  if (dataflow != Dataflow::os) {
    const bool holds_b = (dataflow == Dataflow::ws) != plan.swap;
    const auto held = holds_b ? &Dims::n : &Dims::m;
    add(use, cover(use.rows, whole.k, plan.block.k), cover(use.cols, whole.*held, plan.block.*held),
        times * whole.groups * (holds_b ? whole.m : whole.n));
  } else if (plan.swap) {
    add(use, cover_with_groups(use.rows, whole, plan), cover(use.cols, whole.m, plan.block.m),
        times * whole.k);
  } else {
    add(use, cover(use.rows, whole.m, plan.block.m), cover_with_groups(use.cols, whole, plan),
        times * whole.k);
  }
}

/// The whole product, or each group of a ragged one.
std::vector<Dims> even_parts_of(const LayerProfile& layer) {
  const auto* product = std::get_if<Operation>(&layer.mapping.operation);
  const Sizes ends = product != nullptr ? product->group_ends : Sizes();
  std::vector<Dims> parts(std::max<size_t>(ends.size(), 1), dims_of(layer.layer.shape));
  for (size_t group = 0; group < ends.size(); ++group)
    parts[group].m = rows_of_group(ends, group).count;
  return parts;
}

/// Its two products, with what the mask hides taken evenly from all PEs.
void add_attention(PeUse& use, const AttentionOperation& operation, const AttentionPlan& plan,
                   Dataflow dataflow, uint64_t times) {
  const AttentionShape& shape = operation.shape;
  const uint64_t queries = shape.queries * shape.sharing;
  const uint64_t cols = plan.queries * plan.shares;
  PeUse all{use.rows, use.cols};
  all.macs.resize(use.macs.size());
  add_product(
      all, {1, shape.keys, queries, shape.depth},
      {.block = {1, keys_in_a_slice(operation, plan), cols, shape.depth}, .swap = plan.swap},
      dataflow, 1);
  add_product(
      all, {1, shape.value_depth, queries, shape.keys},
      {.block = {1, values_in_a_slice(operation, plan), cols, kStepKeys}, .swap = plan.swap},
      dataflow, 1);
  // Rounded so that they add up.
  const uint64_t total = std::accumulate(all.macs.begin(), all.macs.end(), uint64_t{0});
  const uint64_t macs = times * macs_of(shape);
  uint64_t so_far = 0;
  for (size_t bin = 0; bin < use.macs.size(); ++bin) {
    const uint64_t before = std::exchange(so_far, so_far + all.macs[bin]);
    use.macs[bin] += scaled(so_far, macs, total) - scaled(before, macs, total);
  }
}

}  // namespace

double PeUse::busy_share(uint64_t row_bin, uint64_t col_bin) const {
  const uint64_t pes =
      (rows.end(row_bin) - rows.begin(row_bin)) * (cols.end(col_bin) - cols.begin(col_bin));
  return ratio(macs[row_bin * cols.bins() + col_bin], real(pes) * most_macs_a_pe);
}

PeUse pe_use_of(const Profile& run, uint64_t most_bins_a_side) {
  const ArrayConfig& array = run.device.array;
  const bool is_array = run.arithmetic.unit == Unit::array;
  const auto side = [&](uint64_t pes) { return PeSide{pes, ceil_div(pes, most_bins_a_side)}; };
  PeUse use{side(is_array ? array.rows : fragment::kRows),
            side(is_array ? array.cols : fragment::kCols)};
  use.macs.resize(use.rows.bins() * use.cols.bins());
  const double peak = peak_macs_per_cycle(run.device, peak_arithmetic(run));
  use.most_macs_a_pe =
      peak * real(total_figures(run).counters.cycles) / real(use.rows.pes * use.cols.pes);

  for (const LayerProfile& layer : run.layers) {
    if (!is_product(layer.layer.shape) || layer.mapping.is_on_vector_unit()) continue;
    // Rates differ by powers of two.
    const double own = peak_macs_per_cycle(run.device, arithmetic_of(layer.layer, run.arithmetic));
    const uint64_t times = layer.steps * static_cast<uint64_t>(peak / own);
    if (const auto* attention = std::get_if<AttentionOperation>(&layer.mapping.operation)) {
      add_attention(use, *attention, std::get<AttentionPlan>(layer.mapping.plan),
                    is_array ? array.dataflow : Dataflow::os, times);
      continue;
    }
    for (const Dims& whole : even_parts_of(layer)) {
      add_product(use, whole, std::get<RatedPlan>(layer.mapping.plan).plan,
                  is_array ? array.dataflow : Dataflow::os, times);
    }
  }
  return use;
}

}  // namespace systole
