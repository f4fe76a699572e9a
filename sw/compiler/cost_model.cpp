#include "sw/compiler/cost_model.h"

#include <algorithm>
#include <cmath>
#include <numeric>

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

/// DRAM opens rows no faster than it could move this share of each.
constexpr uint64_t kPageShare = 8;
/// A bank takes as long to change rows as its channel takes to move this share of one.
constexpr double kRowCycleShare = 0.75;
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

/// Of `ways` that take `turn_bytes` each in turn, the share that runs at this pitch keep to.
double share_in_use(uint64_t ways, uint64_t turn_bytes, uint64_t run_bytes, uint64_t pitch_bytes) {
  if (pitch_bytes % turn_bytes != 0) return 1;
  const uint64_t spacing = std::gcd(pitch_bytes / turn_bytes, ways);
  return real(std::min(ceil_div(run_bytes, turn_bytes), spacing)) / real(spacing);
}

/// The share of the memory's bandwidth that is left where runs keep to a few channels or banks.
double share_of_bandwidth(const Capabilities& device, uint64_t run_bytes, uint64_t pitch_bytes) {
  const uint64_t page = device.memory_page_bytes;
  if (page == 0 || device.memory_interleave_bytes == 0) return 1;
  const uint64_t channels = device.memory_channels;
  const double banks_a_channel =
      real(device.memory_banks) *
      share_in_use(channels * device.memory_banks, page, run_bytes, pitch_bytes);
  const double row_bytes = real(std::min(run_bytes, page));
  const double bank_share =
      std::max(row_bytes, real(page / kPageShare)) / (row_bytes + kRowCycleShare * real(page));
  return std::min(share_in_use(channels, device.memory_interleave_bytes, run_bytes, pitch_bytes),
                  banks_a_channel * bank_share);
}

/// Its GATHERs become LOADs.
bool is_pointwise(const ConvShape& conv) {
  const auto along = [](const ConvAxis& axis) {
    return axis.filter == 1 && axis.stride == 1 && axis.output() == axis.input;
  };
  return along(conv.height) && along(conv.width);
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
      compute_cycles_(engine_.block_cycles()),
      shares_a_port_(operation.a.place.on_chip || operation.d.place.on_chip) {
  // Blocks at the edges are smaller: scale a whole one by how full they are on average.
  const auto share = [&](uint64_t Dims::*dimension) {
    return real(whole_.*dimension) / real(counts_.*dimension * block_.*dimension);
  };
  const DType dtype = operation.dtype;
  const uint64_t cols = block_.groups * block_.n;
  const auto* conv = std::get_if<ConvShape>(&operation.shape);
  a_ = conv != nullptr ? gathered(operation.a.place, operation.a.pitch(conv->channels))
                       : loaded(operation.a, block_.m, block_.k, dtype);
  b_ = loaded_b();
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
    b_ = b_ + loaded(side.matrix, ceil_div(b_rows, side.run), block_.n, side.dtype);
    operand_bytes += side_bytes(operation, side, whole_);
  }
  read_once_cycles_ = real(operand_bytes) / real(device.dma_bytes_per_cycle);
  a_share_ = share(&Dims::groups) * share(&Dims::m) * share(&Dims::k);
  a_ = a_ * a_share_;
  b_ = b_ * (share(&Dims::groups) * share(&Dims::n) * share(&Dims::k));
  const double sums_share = share(&Dims::groups) * share(&Dims::m) * share(&Dims::n);
  if (operation.c) c_ = loaded(*operation.c, block_.m, block_.n, DType::int32) * sums_share;
  d_ = stored(operation.d, operation.output_dtype) * sums_share;
  descriptors_ = runs({3 * real(counts_.k), kDescriptorBytes, kDescriptorBytes});
  count_checks(conv != nullptr && operation.a.place.on_chip && !is_pointwise(*conv));
  if (operation.tail) add_tail(*operation.tail, sums_share);
}

void CostModel::add_tail(const Tail& tail, double sums_share) {
  const uint64_t cols = block_.groups * block_.n;
  for (size_t i = 0; i < tail.operands.size(); ++i) {
    const Tail::Operand& operand = tail.operands[i];
    if (!operand.has_rows || !operand.has_cols) continue;
    if (i == tail.own) {
      d_ = d_ + stored({.place = {.on_chip = true}, .groups = {{block_.groups, block_.n}}}, operand.dtype) * sums_share;
    } else {
      c_ = c_ + loaded(operand.matrix, block_.m, block_.n, operand.dtype) * sums_share;
    }
  }
  const double strips = real(ceil_div(block_.m, strip_rows(operation_, block_)));
  descriptors_ = descriptors_ +
                 runs({strips * real(tail.operands.size() + 2), kDescriptorBytes, kDescriptorBytes});
  vector_cycles_ = real(block_.m * cols) * sums_share *
                   real(cycles_a_point(tail.code, 1, device_.vector())) /
                   real(device_.vector_lanes);
}

void CostModel::copy_images(uint64_t rows) {
  const auto& conv = std::get<ConvShape>(operation_.shape);
  const uint64_t channels = block_.groups * (conv.channels / conv.groups);
  const RowsInMemory pixels{real(conv.width.input), row_bytes(operation_.dtype, channels),
                            row_bytes(operation_.dtype, operation_.a.pitch(conv.channels))};
  const Transfer row = moved(pixels, operation_.a.place).held_for(copying_cycles(device_, pixels));
  // Each time that the copy starts afresh, the rows that two blocks share are loaded again.
  const double least = real(least_image_rows(conv, block_.m));
  const double advance = std::min(real(all_image_rows(conv)) / real(counts_.m), least);
  keeps_images_ = cores_ == 1 && rows == all_image_rows(conv);
  const double blocks_a_copy = cores_ > 1 ? 1 : 1 + std::floor((real(rows) - least) / advance);
  image_ = row * (advance + (keeps_images_ ? 0 : (least - advance) / blocks_a_copy));
  first_image_ = row * least;
  a_ = gathered({.on_chip = true}, channels) * a_share_;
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
  return engine_.stage_cycles() > 0 || (shares_a_port_ && steps >= kStarvingShare * compute_cycles_);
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
    feed = std::max(feed, share_of_trip(compute_cycles_ + loads.cycles() + slices * (turnaround + kLoadWayCycles),
                                        slices * engine_.stage_cycles(), load_slots));
  }
  const double work = std::max(compute_cycles_, vector_cycles_);
  const double memory = memory_cycles(loads);
  return std::max(
      {feed, (loads + c_).bus, port_cycles(loads, load_slots), check_cycles_,
       device_.memory_page_bytes > 0 ? side_by_side(work, memory) : std::max(work, memory),
       share_of_trip(feed + turnaround + kStoreWayCycles + std::max(c_.cycles() + d_.cycles(), vector_cycles_),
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

CostModel::Transfer CostModel::runs(const RowsInMemory& rows) const {
  const auto [count, run_bytes, pitch_bytes] = rows;
  const uint64_t line = device_.memory_line_bytes;
  const bool aligned = pitch_bytes % line == 0 && (run_bytes % line == 0 || line % run_bytes == 0);
  const uint64_t in_lines = aligned ? round_up(run_bytes, line) : run_bytes + line - 1;
  const uint64_t in_pages = std::min(pitch_bytes, device_.memory_page_bytes) / kPageShare;
  const uint64_t moved = std::min(std::max(in_lines, in_pages), pitch_bytes);
  const double bandwidth = real(device_.memory_bytes_per_megacycle) / 1e6 *
                           share_of_bandwidth(device_, run_bytes, pitch_bytes) / busy_cores_;
  double width = real(device_.dma_bytes_per_cycle);
  if (device_.shared_bytes_per_cycle != 0) {
    width = std::min(width, real(device_.shared_bytes_per_cycle) / busy_cores_);
  }
  return {count * real(run_bytes) / width, bandwidth > 0 ? count * real(moved) / bandwidth : 0};
}

RowsInMemory CostModel::rows_of(const MatrixOperand& matrix, uint64_t rows, uint64_t cols,
                                DType dtype) const {
  if (matrix.transposed) std::swap(rows, cols);
  if (matrix.has_adjoining_groups(cols)) {
    const uint64_t all_cols = block_.groups * cols;
    return {real(rows), row_bytes(dtype, all_cols), row_bytes(dtype, matrix.pitch(all_cols))};
  }
  // The groups take turns row by row, unless the block is transposed.
  const bool take_turns = block_.groups > 1 && !matrix.transposed;
  const uint64_t pitch =
      take_turns ? std::max(matrix.groups.back().stride, cols) : matrix.pitch(cols);
  return {real(block_.groups * rows), row_bytes(dtype, cols), row_bytes(dtype, pitch)};
}

CostModel::Transfer CostModel::moved(const RowsInMemory& rows, const Place& place) const {
  return place.on_chip ? Transfer() : runs(rows).at(place);
}

CostModel::Transfer CostModel::loaded(const MatrixOperand& matrix, uint64_t rows, uint64_t cols,
                                      DType dtype) const {
  const RowsInMemory runs = rows_of(matrix, rows, cols, dtype);
  const double steps = matrix.transposed
                           ? std::max(cycles_row_by_row(device_, runs),
                                      turning_cycles(device_, block_.groups * cols, rows))
                           : copying_cycles(device_, runs);
  return moved(runs, matrix.place).held_for(steps + (matrix.place.on_chip ? kOnChipGapCycles : 0));
}

CostModel::Transfer CostModel::loaded_b() const {
  const MatrixOperand& b = operation_.b;
  const DType dtype = operation_.b_dtype();
  const uint64_t rows = operation_.b_rows(block_.k);
  const Transfer plain = loaded(b, rows, block_.n, dtype);
  const bool has_scales = operation_.side(op::Side::group_scales) != nullptr;
  if (!operation_.narrow_b && !has_scales) return plain;

  RowsInMemory runs = rows_of(b, rows, block_.n, dtype);
  if (!has_scales && runs.bytes == runs.pitch_bytes)
    runs = {1, static_cast<uint64_t>(runs.count) * runs.bytes, 0};
  const double steps = b.transposed ? turning_cycles(device_, block_.groups * block_.n, rows)
                                    : converting_cycles(device_, runs, dtype);
  const double reads = operation_.side(op::Side::group_zeros) != nullptr ? 2 : 1;
  return plain.held_for(steps * reads + kConvertingGapCycles);
}

CostModel::Transfer CostModel::stored(const MatrixOperand& matrix, DType dtype) const {
  const RowsInMemory rows = rows_of(matrix, block_.m, block_.n, dtype);
  const bool has_row_scales = operation_.side(op::Side::row_scales) != nullptr;
  const bool keeps_rows =
      operation_.bias || has_row_scales || operation_.side(op::Side::col_scales) != nullptr;
  const RowsInMemory runs = keeps_rows || rows.bytes != rows.pitch_bytes
                                ? rows
                                : RowsInMemory{1, static_cast<uint64_t>(rows.count) * rows.bytes, 0};
  return moved(rows, matrix.place)
      .held_for(converting_cycles(device_, runs, dtype) + (has_row_scales ? rows.count : 0));
}

CostModel::Transfer CostModel::gathered(const Place& place, uint64_t pitch) const {
  const auto& conv = std::get<ConvShape>(operation_.shape);
  const DType dtype = operation_.dtype;
  const uint64_t cols = block_.groups * block_.k;
  const uint64_t channels = block_.groups * (conv.channels / conv.groups);
  const uint64_t joined_taps =
      channels == pitch && conv.width.dilation == 1 ? conv.width.filter : 1;
  const uint64_t run = std::min(cols, joined_taps * channels);
  const RowsInMemory taps{real(block_.m) * real(cols) / real(run), row_bytes(dtype, run),
                          row_bytes(dtype, pitch)};
  const double gap = place.on_chip ? kOnChipGapCycles : 0;
  // The address generator sets up while what it gave before is landing.
  const double steps = is_pointwise(conv) ? copying_cycles(device_, taps) + gap
                                          : std::max(cycles_row_by_row(device_, taps) + gap,
                                                     taps.count + walk_setup_cycles(Gather()));
  // Only the runs of a filter with one tap can follow each other within a line.
  const uint64_t apart = conv.height.filter * conv.width.filter == 1 ? 0 : device_.memory_line_bytes;
  return moved({taps.count, taps.bytes, taps.pitch_bytes * joined_taps + apart}, place)
      .held_for(steps);
}

}  // namespace systole
