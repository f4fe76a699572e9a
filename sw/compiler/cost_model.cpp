#include "sw/compiler/cost_model.h"

#include <algorithm>
#include <cmath>

#include "sc_models/spec/core_timing.h"
#include "sc_models/spec/descriptors.h"
#include "sc_models/spec/vector_work.h"
#include "sw/compiler/reuse.h"
#include "sw/compiler/tail.h"
#include "sw/compiler/windows.h"

namespace systole {
namespace {

// Among plans that take about as long, prefer less traffic and fewer commands. Both save energy
// in the device and time in the simulator, and leave a margin for what the estimate misses.
constexpr double kTrafficWeight = 0.03;
constexpr double kOnChipWeight = 0.005;
constexpr double kCyclesPerSlice = 12;
/// The least that one core must gain by cutting a layer at all, so that tiny ones stay whole.
constexpr double kCyclesToCut = 24;
/// One core gives up to this share of its time so as to read no byte from the memory twice.
constexpr double kMostReloadPenalty = 0.015;

/// Of the time. A port that is in use for longer has too few gaps for the stores.
constexpr double kStarvingShare = 0.7;
/// The default of `dma.burst_bytes`, which no register tells.
constexpr double kUsualPieceBytes = 4096;

/// Twice what the slots hold, so that the memory always has stores or loads to go on with.
constexpr double kSteadyBlocks = 8;

/// Of its time, by tRFC over tREFI.
constexpr double kRefreshShare = 0.07;

/// DRAM serves in fits and starts, and a few slots do not smooth them out. So work that takes as
/// long as its traffic loses 9 %, and work that takes half as long or twice loses nothing.
double side_by_side(double work_cycles, double dram_cycles) {
  const auto eighth_power = [](double x) { return x * x * x * x * x * x * x * x; };
  return std::sqrt(std::sqrt(std::sqrt(eighth_power(work_cycles) + eighth_power(dram_cycles))));
}

/// A slot's round trip, over the slots. Those past two are trusted only to cover the float stages.
double share_of_trip(double cycles, double stage_cycles, double slots) {
  return std::max(cycles / std::min(slots, 2.0), (cycles + stage_cycles) / slots);
}

}  // namespace

CostModel::CostModel(const Operation& operation, const Capabilities& device, const Plan& plan)
    : operation_(operation),
      device_(device),
      whole_(dims_of(operation.shape)),
      block_(plan.block),
      counts_(count_blocks(whole_, block_)),
      cores_(plan.order.cores),
      engine_(operation, device, plan),
      bytes_(block_bytes(operation, block_)),
      waves_(real(count_waves(counts_, cores_))),
      busy_cores_(real(count_sum_blocks(counts_)) / waves_),
      transfers_(operation, device, block_, busy_cores_),
      compute_cycles_(engine_.block_cycles()),
      shares_a_port_(operation.a.place.on_chip || operation.d.place.on_chip) {
  // Blocks at the edges are smaller: scale a whole one by how full they are on average.
  const auto share = [&](uint64_t Dims::*dimension) {
    return real(whole_.*dimension) / real(counts_.*dimension * block_.*dimension);
  };
  const DType dtype = operation.dtype;
  const uint64_t cols = block_.groups * block_.n;
  const auto* conv = std::get_if<ConvShape>(&operation.shape);
  a_ = conv != nullptr ? transfers_.gathered(operation.a.place, operation.a.pitch(conv->channels))
                       : transfers_.loaded(operation.a, block_.m, block_.k, dtype);
  b_ = transfers_.loaded_b();
  const uint64_t b_rows = operation.b_rows(block_.k);
  uint64_t operand_bytes =
      (operation.a.place.on_chip ? 0 : input_matrix(operation.shape).bytes(dtype)) +
      (operation.b.place.on_chip ? 0 : operation.b_matrix().bytes(operation.b_dtype()));
  // Where each core has a strip of B that is narrower than a line, its neighbours have the rest.
  const double line_share =
      real(row_bytes(operation.b_dtype(), cols)) / real(device.memory_line_bytes);
  if (device.l2_bytes > 0 && busy_cores_ > 1 && counts_.m == 1 && !operation.b.transposed) {
    b_.memory *= std::clamp(line_share, 1 / std::min(busy_cores_, real(counts_.n)), 1.0);
  }
  for (const SideOperand& side : operation.sides) {
    if (!goes_with_b(side.side)) continue;
    b_ = b_ + transfers_.loaded(side.matrix, ceil_div(b_rows, side.run), block_.n, side.dtype);
    operand_bytes += side_bytes(operation, side, whole_);
  }
  read_once_cycles_ = real(operand_bytes) / real(device.dma_bytes_per_cycle);
  a_share_ = share(&Dims::groups) * share(&Dims::m) * share(&Dims::k);
  a_ = of_mean_block(a_);
  b_ = b_ * (share(&Dims::groups) * share(&Dims::n) * share(&Dims::k));
  const double sums_share = share(&Dims::groups) * share(&Dims::m) * share(&Dims::n);
  if (operation.c)
    c_ = transfers_.loaded(*operation.c, block_.m, block_.n, DType::int32) * sums_share;
  d_ = transfers_.stored(operation.d, operation.output_dtype) * sums_share;
  descriptors_ = transfers_.runs({3 * real(counts_.k), kDescriptorBytes, kDescriptorBytes});
  count_checks(conv != nullptr && operation.a.place.on_chip && !is_pointwise(*conv));
  if (operation.tail) add_tail(*operation.tail, sums_share);
}

/// Where each core meets the same block of every group, some never get the smaller one at the edge.
CostModel::Transfer CostModel::of_mean_block(const Transfer& whole_a) const {
  const uint64_t blocks_a_group = counts_.m * counts_.n;
  const bool is_uneven = counts_.groups > 1 && counts_.m > 1 && cores_ % blocks_a_group == 0;
  const double m_share = real(whole_.m) / real(counts_.m * block_.m);
  const Transfer mean = whole_a * a_share_;
  return is_uneven ? mean.held_for(mean.bus / m_share) : mean;
}

void CostModel::add_tail(const Tail& tail, double sums_share) {
  const uint64_t cols = block_.groups * block_.n;
  for (size_t i = 0; i < tail.operands.size(); ++i) {
    const Tail::Operand& operand = tail.operands[i];
    if (!operand.has_rows || !operand.has_cols) continue;
    if (i == tail.own) {
      d_ = d_ +
           transfers_.stored({.place = {.on_chip = true}, .groups = {{block_.groups, block_.n}}},
                             operand.dtype) *
               sums_share;
    } else {
      c_ = c_ + transfers_.loaded(operand.matrix, block_.m, block_.n, operand.dtype) * sums_share;
    }
  }
  const double strips = real(ceil_div(block_.m, strip_rows(operation_, block_)));
  descriptors_ = descriptors_ + transfers_.runs({strips * real(tail.operands.size() + 2),
                                                 kDescriptorBytes, kDescriptorBytes});
  vector_cycles_ = real(block_.m * cols) * sums_share *
                   real(cycles_a_point(tail.code, 1, device_.vector())) /
                   real(device_.vector_lanes);
}

void CostModel::copy_images(uint64_t rows) {
  const auto& conv = std::get<ConvShape>(operation_.shape);
  const uint64_t channels = block_.groups * (conv.channels / conv.groups);
  const RowsInMemory pixels{real(conv.width.input), row_bytes(operation_.dtype, channels),
                            row_bytes(operation_.dtype, operation_.a.pitch(conv.channels))};
  const Transfer row =
      transfers_.moved(pixels, operation_.a.place).held_for(copying_cycles(device_, pixels));
  // Each time that the copy starts afresh, the rows that two blocks share are loaded again.
  const double least = real(least_image_rows(conv, block_.m));
  const double advance = std::min(real(all_image_rows(conv)) / real(counts_.m), least);
  keeps_images_ = cores_ == 1 && rows == all_image_rows(conv);
  const double blocks_a_copy = cores_ > 1 ? 1 : 1 + std::floor((real(rows) - least) / advance);
  image_ = row * (advance + (keeps_images_ ? 0 : (least - advance) / blocks_a_copy));
  first_image_ = row * least;
  a_ = of_mean_block(transfers_.gathered({.on_chip = true}, channels));
  count_checks(true);
  shares_a_port_ = true;
}

void CostModel::count_checks(bool gathers_on_chip) {
  const uint32_t of_a = check_cycles(gathers_on_chip ? Action(Gather{.on_chip = true}) : Load());
  const uint32_t of_b = check_cycles(
      Load{.groups = {.rows = operation_.side(op::Side::group_scales) != nullptr ? 1U : 0U}});
  check_cycles_ = real(counts_.k * (of_a + of_b + check_cycles(Matmul())) + check_cycles(Store()));
}

bool CostModel::values_deep_prefetch() const {
  const double steps = a_.bus * real(counts_.k) + d_.bus;
  return engine_.stage_cycles() > 0 ||
         (shares_a_port_ && steps >= kStarvingShare * compute_cycles_);
}

double CostModel::least_cost() const {
  const double cycles = std::max({compute_cycles_, vector_cycles_, d_.bus, memory_cycles({})});
  const double traffic = (c_ + d_).traffic(device_.l2_bytes > 0);
  return waves_ * (cycles + kTrafficWeight * traffic + command_cost());
}

/// For one block of sums. Where cores are several, their commands hold up each other too.
double CostModel::command_cost() const {
  return kCyclesPerSlice * real(counts_.k) * (device_.cores > 1 ? 2 : 1);
}

Estimate CostModel::estimate(const BlockOrder& order, const PerTensor& slots) const {
  const auto [outer, inner] = Reuse(device_, counts_, order).with(slots, bytes_);
  const auto slice = [](Transfer block, const Reuse::Operand& operand, bool loads) {
    block.memory *= operand.memory_share;
    return loads ? block : Transfer{};
  };
  const auto share = [](const Reuse::Operand& operand, bool loads) {
    return loads ? operand.load_share : 1 - operand.load_share;
  };
  const double load_slots = real(std::min({slots.a, slots.b, kDeepestPrefetch}));
  const double sum_slots = std::min(real(slots.sums), waves_);
  // A copy of the images serves every block of N that follows, unless it has moved on by then.
  const double a_loads = (order.n_outer ? inner : outer).load_share;
  const bool serves_all_n = cores_ == 1 && (keeps_images_ || !order.n_outer);
  const double copy_share = serves_all_n ? 1 / real(counts_.n) : a_loads;
  const Transfer a = a_ + image_ * (copy_share / a_loads / real(counts_.k));

  Estimate estimate{.compute_cycles = waves_ * compute_cycles_};
  Transfer all;
  double memory = 0;
  for (const bool loads_inner : {true, false}) {
    for (const bool loads_outer : {true, false}) {
      const double blocks = waves_ * share(inner, loads_inner) * share(outer, loads_outer);
      if (blocks == 0) continue;
      const Transfer loads = slice(order.n_outer ? b_ : a, outer, loads_outer) +
                             slice(order.n_outer ? a : b_, inner, loads_inner);
      const Transfer block = loads * real(counts_.k) + c_ + d_;
      estimate.cycles += blocks * block_cycles(loads, load_slots, sum_slots);
      estimate.transfer_cycles += blocks * block.traffic(device_.l2_bytes > 0);
      all = all + block * blocks;
      memory += blocks * memory_cycles(loads * real(counts_.k));
    }
  }
  const bool is_steady = cores_ == 1 && load_slots > 1 && sum_slots > 1 && waves_ >= kSteadyBlocks;
  const double work = waves_ * std::max(compute_cycles_, vector_cycles_);
  estimate.cycles += end_cycles(is_steady ? memory - work : 0, all.memory / waves_ - d_.memory);
  estimate.cycles += uneven_waves_cycles(all);
  // New rows of the images come all at once, and only the slice that is ahead hides them.
  const double slice_cycles = compute_cycles_ / real(counts_.k);
  estimate.cycles += waves_ * copy_share * std::max(0.0, image_.cycles() - slice_cycles);
  estimate.tail_cycles = slice_cycles + engine_.stage_cycles() + std::max(d_.bus, vector_cycles_);
  estimate.vector_cycles = waves_ * vector_cycles_;
  estimate.step_cycles = all.bus;
  estimate.starves_stores = shares_a_port_ && all.bus >= kStarvingShare * estimate.cycles;
  estimate.cost = estimate.cycles + kTrafficWeight * estimate.transfer_cycles +
                  kOnChipWeight * all.on_chip + waves_ * command_cost();
  if (device_.cores == 1) estimate.cost += lone_core_penalty(all, estimate.cycles);
  return estimate;
}

/// What a mean wave misses: the few cores of the last cannot keep the memory busy, and so cannot
/// make up for the others, which wait for it.
double CostModel::uneven_waves_cycles(const Transfer& all) const {
  const uint64_t last_cores = count_sum_blocks(counts_) % cores_;
  if (last_cores == 0) return 0;
  const auto wave = [&](double cores) {
    return std::max(
        {compute_cycles_, all.bus / waves_ - d_.bus, all.memory / waves_ * cores / busy_cores_});
  };
  return (waves_ - 1) * wave(real(cores_)) + wave(real(last_cores)) - waves_ * wave(busy_cores_);
}

/// For cutting the layer at all, and for what `transfers` read more than once.
double CostModel::lone_core_penalty(const Transfer& transfers, double cycles) const {
  const Transfer loads = transfers + (c_ + d_) * -waves_;
  return (waves_ * real(counts_.k) > 1 ? kCyclesToCut : 0) +
         std::clamp(loads.bus - loads.on_chip - read_once_cycles_, 0.0,
                    kMostReloadPenalty * cycles);
}

/// No compute hides the first loads or the last store, which a lone block has already paid for.
/// Where the memory is the limit of a steady stream of blocks, by `memory_excess`, they are a part
/// of its time; but until the first store it has only the loads that the slots can take.
/// Nothing ever hides the way of the last tiles through the float stages.
double CostModel::end_cycles(double memory_excess, double block_load_cycles) const {
  const double ends =
      std::min((a_ + b_ + c_).cycles(), compute_cycles_ / real(counts_.k)) + first_image_.cycles() +
      (waves_ > 1 ? std::min(std::max(d_.cycles(), vector_cycles_), compute_cycles_) : 0);
  const double idle = std::max(0.0, compute_cycles_ - block_load_cycles * 3);
  return ends - std::clamp(memory_excess, 0.0, std::max(0.0, ends - idle)) +
         (waves_ > 1 ? engine_.stage_cycles() : 0);
}

/// Time for one block of sums: the busiest resource, or the round trip of a slot over its count.
double CostModel::block_cycles(const Transfer& slice_loads, double load_slots,
                               double sum_slots) const {
  const double slices = real(counts_.k);
  const double turnaround = engine_.latency_cycles() + real(device_.memory_latency_cycles);
  const Transfer loads = slice_loads * slices;

  double feed = std::max(compute_cycles_, loads.cycles());
  if (loads.bus > 0) {
    feed = std::max(feed, share_of_trip(compute_cycles_ + loads.cycles() +
                                            slices * (turnaround + kLoadWayCycles),
                                        slices * engine_.stage_cycles(), load_slots));
  }
  const double work = std::max(compute_cycles_, vector_cycles_);
  const double memory = memory_cycles(loads);
  return std::max(
      {feed, (loads + c_).bus, port_cycles(loads, load_slots), check_cycles_,
       device_.memory_page_bytes > 0 ? side_by_side(work, memory) : std::max(work, memory),
       share_of_trip(feed + turnaround + kStoreWayCycles +
                         std::max(c_.cycles() + d_.cycles(), vector_cycles_),
                     engine_.stage_cycles(), sum_slots)});
}

/// For one block of sums, of the port that its store needs. With two slots, the next load sets out
/// only after the store, and lands nothing until it has the addresses of a piece.
double CostModel::port_cycles(const Transfer& loads, double load_slots) const {
  if (!shares_a_port_) return d_.bus;
  const double first_piece = a_.bus * std::min(kUsualPieceBytes / real(bytes_.a), 1.0);
  return loads.bus + d_.bus + (load_slots > 2 ? 0 : kStoreWayCycles + kLoadWayCycles + first_piece);
}

/// For one block of sums. DRAM refreshes, and turns from the block's reads to its writes and back;
/// with several cores, those waits overlap.
double CostModel::memory_cycles(const Transfer& loads) const {
  const double cycles = (loads + c_ + d_ + descriptors_).memory;
  if (device_.memory_page_bytes == 0) return cycles;
  const bool turns = cores_ == 1 && loads.memory > 0 && d_.memory > 0;
  return cycles / (1 - kRefreshShare) + (turns ? real(device_.memory_latency_cycles) : 0);
}

}  // namespace systole
