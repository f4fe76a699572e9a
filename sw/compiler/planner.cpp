#include "sw/compiler/planner.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <numeric>
#include <span>
#include <utility>
#include <vector>

#include "sc_models/base/error.h"
#include "sw/compiler/convolution_plan.h"
#include "sw/compiler/k_split.h"
#include "sw/compiler/ragged.h"
#include "sw/compiler/reuse.h"
#include "sw/compiler/space.h"
#include "sw/compiler/tail.h"
#include "sw/compiler/windows.h"

namespace systole {
namespace {

constexpr PerTensor kOneEach{1, 1, 1, 1};
constexpr PerTensor kRoomToSpare{8, 8, 8, 8};
/// Tiles that do not overlap stay whole, as SCALE-Sim counts them, unless that loses this share.
constexpr double kGainToCutTiles = 0.005;

std::vector<uint64_t> largest_first(std::vector<uint64_t> numbers) {
  std::ranges::sort(numbers, std::greater());
  numbers.erase(std::unique(numbers.begin(), numbers.end()), numbers.end());
  return numbers;
}

/// The heights of the patches that a wave could cover: those that divide the cores, and the square.
std::vector<uint64_t> patch_sides(uint64_t cores) {
  std::vector<uint64_t> sides{static_cast<uint64_t>(std::sqrt(cores))};
  for (uint64_t side = 1; side <= cores; ++side) {
    if (cores % side == 0) sides.push_back(side);
  }
  return largest_first(std::move(sides));
}

/// Sizes to try, largest first, in whole steps: 1, 2, 3, 4, 6, 8, 12, ... of them, which align
/// well. With `sides`, also the sizes that give as many blocks of equal length, or fill a patch.
std::vector<uint64_t> sizes_to_try(uint64_t whole, uint64_t step,
                                   std::span<const uint64_t> sides = {}) {
  const uint64_t steps = ceil_div(whole, step);
  std::vector<uint64_t> sizes{whole};
  const auto add_even = [&](uint64_t blocks) {
    sizes.push_back(std::min(whole, ceil_div(steps, blocks) * step));
  };
  for (const uint64_t size : rungs_up_to(steps)) {
    if (size == steps) break;
    sizes.push_back(size * step);
    if (!sides.empty()) add_even(ceil_div(steps, size));
  }
  for (const uint64_t side : sides) add_even(side);
  return largest_first(std::move(sizes));
}

/// Where a large block and a small one take turns, the small one cannot hide the large one's
/// transfers, which an estimate of the mean block misses. So two blocks are always halves.
std::vector<uint64_t> evened(std::vector<uint64_t> sizes, uint64_t whole, uint64_t step) {
  for (uint64_t& size : sizes) {
    if (ceil_div(whole, size) == 2) size = round_up(ceil_div(whole, 2), step);
  }
  return largest_first(std::move(sizes));
}

/// With more slots for the operands and the sums in turn, as far as they `fit`.
PerTensor deepened(PerTensor slots, const auto& fit) {
  for (uint64_t depth = 2; depth <= kDeepestPrefetch; ++depth) {
    for (const auto tensor : {&PerTensor::a, &PerTensor::b, &PerTensor::sums}) {
      const uint64_t before = std::exchange(slots.*tensor, std::max(slots.*tensor, depth));
      if (slots.*tensor != before && !fit(slots)) slots.*tensor = before;
    }
  }
  return slots;
}

PerTensor at_most(const PerTensor& slots, const PerTensor& most) {
  return {std::min(slots.a, most.a), std::min(slots.b, most.b), std::min(slots.sums, most.sums),
          std::min(slots.bias, most.bias)};
}

/// The values that a choice may take.
std::vector<bool> either(const std::optional<bool>& pinned, bool may_be_true = true) {
  if (pinned) return {*pinned};
  return may_be_true ? std::vector{false, true} : std::vector{false};
}

class Search {
 public:
  Search(const Operation& operation, const Capabilities& device, const Tiling& pinned,
         uint64_t most)
      : operation_(operation),
        device_(device),
        pinned_(pinned),
        most_(most),
        whole_(dims_of(operation.shape)),
        windowed_(pinned.windows == false ? nullptr : windowed(operation)) {}

  void try_blocks(bool swap, uint64_t cores) {
    if (least_cycles(cores) >= cost_to_beat_) return;
    cores_ = cores;
    sides_ = patch_sides(cores);
    swap_ = swap;
    tile_groups_ = groups_in_a_tile(operation_, device_, swap);
    const Dims least = least_plan(operation_, device_, swap, pinned_).block;
    const auto sizes = [&](uint64_t Dims::*dimension, const std::optional<uint64_t>& pinned,
                           std::span<const uint64_t> sides) {
      if (pinned) return std::vector{least.*dimension};
      if (stays_whole(dimension, least)) return std::vector{whole_.*dimension};
      std::vector<uint64_t> all = sizes_to_try(whole_.*dimension, least.*dimension, sides);
      return device_.cores == 1 ? evened(std::move(all), whole_.*dimension, least.*dimension) : all;
    };
    const std::vector<uint64_t> depths = sizes(&Dims::k, pinned_.k, {});
    const std::vector<uint64_t> widths =
        least.groups > 1 ? std::vector<uint64_t>() : sizes(&Dims::n, pinned_.n, sides_);
    const std::vector<uint64_t> groupings = groupings_to_try(least);

    for (const uint64_t m : sizes(&Dims::m, pinned_.m, sides_)) {
      for (const uint64_t n : widths) try_depths({1, m, n, 1}, depths);
      for (const uint64_t groups : groupings) {
        if (groups > 1 && operation_.can_join_groups(groups))
          try_block({groups, m, whole_.n, whole_.k});
      }
    }
  }

  std::vector<RatedPlan> best() {
    std::ranges::stable_sort(found_, {}, cost_of);
    found_.resize(std::min(found_.size(), most_));
    for (RatedPlan& rated : found_) use_spare_space(rated.plan);
    return std::move(found_);
  }

 private:
  static double cost_of(const RatedPlan& rated) { return rated.estimate.cost; }

  uint64_t fragment_depth() const {
    return fragment::depth(operation_.dtype, operation_.is_sparse());
  }

  /// With every MAC of so many cores at work.
  double least_cycles(uint64_t cores) const {
    const uint64_t macs_per_cycle =
        operation_.unit == Unit::array
            ? device_.array_rows * device_.array_cols
            : ceil_div(device_.mma_macs_per_cycle * fragment_depth(), fragment::depth(DType::fp16));
    return real(macs_of(operation_.shape)) / real(cores * macs_per_cycle);
  }

  bool holds(const Dims& block) const {
    const bool must_copy = windowed_ != nullptr && pinned_.windows;
    return fits({.block = block,
                 .slots = kOneEach,
                 .image_rows = must_copy ? least_image_rows(*windowed_, block.m) : 0});
  }
  bool fits(const Plan& plan) const {
    return space_needed(operation_, plan, device_).fits(device_);
  }

  /// Without overlap, each cut in what streams through a tile costs a whole wave.
  bool costs_waves(uint64_t Dims::*dimension) const {
    if (operation_.unit != Unit::array || device_.array_overlap != 0) return false;
    return dimension ==
           (is_streamed(operation_, device_) ? streamed_dimension(device_, swap_) : &Dims::k);
  }

  /// Several cores must share out M and N. Where the SRAM is short, whole tiles would crowd out
  /// the buffers, and a smaller SRAM would be faster.
  bool stays_whole(uint64_t Dims::*dimension, Dims least) const {
    if (!costs_waves(dimension) || (dimension != &Dims::k && device_.cores > 1)) return false;
    if (keeps_tiles_whole(device_, operation_.unit) && holds(whole_)) return true;
    least.*dimension = whole_.*dimension;
    return dimension != &Dims::k && fits({.block = least, .slots = kRoomToSpare});
  }

  bool cuts_tiles(const Dims& block) const {
    return std::ranges::any_of(std::array{&Dims::m, &Dims::n, &Dims::k}, [&](auto dimension) {
      return block.*dimension < whole_.*dimension && costs_waves(dimension);
    });
  }

  std::vector<uint64_t> groupings_to_try(const Dims& least) const {
    if (pinned_.groups) return {least.groups};
    if (pinned_.n.value_or(kHuge) < whole_.n || pinned_.k.value_or(kHuge) < whole_.k) return {};
    std::vector<uint64_t> sizes = sizes_to_try(whole_.groups, std::lcm(least.groups, tile_groups_));
    for (const uint64_t size : sizes_to_try(whole_.groups, least.groups)) sizes.push_back(size);
    return largest_first(std::move(sizes));
  }

  /// Slices that are too shallow to keep the engine busy: try them if nothing else fits.
  void try_depths(Dims block, const std::vector<uint64_t>& depths) {
    const uint64_t full_rate_depth =
        operation_.unit == Unit::mma ? fragment_depth() : device_.array_rows;
    int tried = 0;
    for (const uint64_t depth : depths) {
      if (depth < full_rate_depth && tried >= 4) return;
      block.k = depth;
      tried += try_block(block) ? 1 : 0;
    }
  }

  bool try_block(const Dims& block) {
    if (!holds(block)) return false;
    Plan plan{.block = block,
              .order = {.cores = cores_},
              .swap = swap_,
              .tile_groups = std::min(tile_groups_, block.groups)};
    CostModel model(operation_, device_, plan);
    if (model.least_cost() >= cost_to_beat_) return true;
    if (windowed_ == nullptr || !pinned_.windows) try_orders(plan, model);
    if (windowed_ == nullptr) return true;

    const uint64_t all = all_image_rows(*windowed_);
    const uint64_t least = least_image_rows(*windowed_, block.m);
    for (const uint64_t rows : largest_first({cores_ == 1 ? all : least, least})) {
      plan.image_rows = rows;
      model.copy_images(rows);
      try_orders(plan, model);
    }
    return true;
  }

  void try_orders(Plan plan, const CostModel& model) {
    const Dims counts = count_blocks(whole_, plan.block);
    const uint64_t other_bytes = image_bytes(operation_, plan) + tail_bytes(operation_, plan.block);
    for (const bool n_outer : {false, true}) {
      if (pinned_.n_outer.value_or(n_outer) != n_outer) continue;
      const uint64_t outer = BlockOrder{n_outer}.outer(counts);
      uint64_t band = 0;
      for (const uint64_t side : sides_) {
        if (band == std::min(side, outer)) continue;
        band = std::min(side, outer);
        plan.order = {n_outer, band, cores_};
        try_slots(plan, counts, other_bytes, model);
      }
    }
  }

  void try_slots(Plan plan, const Dims& counts, uint64_t other_bytes, const CostModel& model) {
    const PerTensor& bytes = model.bytes();
    const PerTensor most = most_slots(counts, plan.order);
    const auto slots_for = [&](uint64_t outer, uint64_t inner, uint64_t sums) {
      return plan.order.n_outer ? PerTensor{inner, outer, sums, sums}
                                : PerTensor{outer, inner, sums, sums};
    };
    const auto fit = [&](const PerTensor& slots) {
      return space_needed(bytes, at_most(slots, most), other_bytes, device_).fits(device_);
    };
    const auto estimate = [&](const PerTensor& slots, const auto& may_have) {
      return model.estimate(plan.order,
                            model.values_deep_prefetch() ? deepened(slots, may_have) : slots);
    };
    const auto consider = [&](uint64_t outer, uint64_t inner, uint64_t sums) {
      const PerTensor slots = slots_for(outer, inner, sums);
      if (!fit(slots)) return false;
      plan.slots = at_most(slots, most);
      record({plan, estimate(slots, fit)});
      return true;
    };

    // Keeping more never costs more, so the first of each list that fits is its best.
    const uint64_t panel = counts.k + 1;
    const uint64_t all = Reuse(device_, counts, plan.order).inner_panels() * counts.k + 1;
    const auto any = [](const PerTensor& /*slots*/) { return true; };
    if (estimate(slots_for(panel, all, 2), any).cost >= cost_to_beat_) return;
    for (const uint64_t sums : {2, 1}) {
      if (consider(panel, all, sums)) break;
      consider(2, all, sums);
      if (consider(panel, 2, sums) || consider(2, 2, sums)) continue;
      consider(1, 1, sums);
    }
  }

  void record(RatedPlan rated) {
    if (cuts_tiles(rated.plan.block)) rated.estimate.cost *= 1 + kGainToCutTiles;
    if (cost_of(rated) >= cost_to_beat_) return;
    rated.plan.stores_first = rated.estimate.starves_stores;
    found_.push_back(rated);
    if (found_.size() / 2 < most_) return;
    std::ranges::stable_sort(found_, {}, cost_of);
    found_.resize(most_);
    cost_to_beat_ = cost_of(found_.back());
  }

  /// A core has no use for more slots than it meets blocks.
  PerTensor most_slots(const Dims& counts, const BlockOrder& order) const {
    const uint64_t waves = count_waves(counts, order.cores);
    const uint64_t b_panels = std::min(waves, counts.groups * counts.n);
    return {std::min(waves, counts.groups * counts.m) * counts.k, b_panels * counts.k, waves,
            operation_.side(op::Side::row_scales) != nullptr ? waves : b_panels};
  }

  void use_spare_space(Plan& plan) const {
    const Dims counts = count_blocks(whole_, plan.block);
    const PerTensor most = most_slots(counts, plan.order);
    const auto fit = [&](const PerTensor& slots) {
      Plan deeper = plan;
      deeper.slots = at_most(slots, most);
      return fits(deeper);
    };
    PerTensor slots = plan.slots;
    slots.bias = std::max(slots.bias, counts.n);
    plan.slots = at_most(deepened(fit(slots) ? slots : plan.slots, fit), most);
    if (plan.image_rows == 0) return;
    const uint64_t spare_bytes =
        device_.sram_bytes - space_needed(operation_, plan, device_).sram_bytes;
    plan.image_rows =
        std::min(all_image_rows(*windowed_),
                 plan.image_rows + spare_bytes / image_row_bytes(operation_, plan.block));
  }

  const Operation& operation_;
  const Capabilities& device_;
  const Tiling& pinned_;
  uint64_t most_;
  Dims whole_;
  const ConvShape* windowed_;  ///< If its images may be copied.
  // Of the plans that are being tried.
  uint64_t cores_ = 1;
  std::vector<uint64_t> sides_;
  bool swap_ = false;
  uint64_t tile_groups_ = 1;

  std::vector<RatedPlan> found_;
  double cost_to_beat_ = std::numeric_limits<double>::infinity();
};

}  // namespace

void require_a_plan(const Operation& operation, const Capabilities& device, bool may_swap,
                    const Tiling& pinned) {
  validate(operation.shape);
  require_arithmetic(operation.arithmetic(), device);
  if (operation.narrow_b && !can_widen(*operation.narrow_b, operation.dtype)) {
    throw InputError(fmt::format("weights of {} are not narrower than operands of {}",
                                 info(*operation.narrow_b).name, info(operation.dtype).name));
  }
  if (pinned.on_vector_unit == true) return require_a_vector_plan(operation, device, pinned);
  require_sound(pinned, operation, device);
  require_sound_split(pinned, operation, device);
  const std::vector<bool> swaps = either(pinned.swap, may_swap);
  const auto least = [&](bool swap) { return least_plan(operation, device, swap, pinned); };
  const auto space = [&](bool swap) { return space_needed(operation, least(swap), device); };
  if (space(swaps.front()).fits(device) || space(swaps.back()).fits(device)) return;

  const Dims tile = least(swaps.front()).block;
  std::string what = fmt::format("one {} x {} tile of depth {}", tile.m, tile.n, tile.k);
  if (pinned != Tiling()) {
    what = "the tiling " + describe(pinned);
  } else if (tile.groups > 1) {
    what = fmt::format("two whole groups of {} rows, which share bytes as each has {} INT4 outputs",
                       tile.m, tile.n);
  }
  refuse_for_space(space(swaps.front()), device, what);
}

std::vector<RatedPlan> rank_plans(const Operation& operation, const Capabilities& device,
                                  bool may_swap, const Tiling& pinned, uint64_t most) {
  if (operation.is_ragged()) return rank_ragged_plans(operation, device, may_swap, pinned, most);
  Search search(operation, device, pinned, most);
  for (const uint64_t cores : sizes_to_try(device.cores, 1)) {
    for (const bool swap : either(pinned.swap, may_swap)) search.try_blocks(swap, cores);
  }
  return search.best();
}

}  // namespace systole
