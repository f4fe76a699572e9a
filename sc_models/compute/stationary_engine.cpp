#include "sc_models/compute/stationary_engine.h"

#include <algorithm>

#include "sc_models/base/arithmetic.h"
#include "sc_models/compute/tile_timing.h"
#include "sc_models/spec/float_stages.h"

namespace systole {

StationaryEngine::StationaryEngine(const sc_core::sc_module_name& name,
                                   const EngineContext& context)
    : Engine(name, context),
      array_(context.device.array),
      float_stages_(float_stages(context.device)),
      port_bytes_per_cycle_(context.device.sram.engine_bytes_per_cycle),
      counters_(context.counters) {}

void StationaryEngine::start(const Matmul& matmul, Cycle now) {
  compute_at_once(matmul, {.operand = matmul.dtype});
  fed_at_ = intake_.take(now) + kFeedCycles;
  const bool holds_b = (array_.dataflow == Dataflow::ws) != matmul.swap;
  const uint64_t held = holds_b ? matmul.n : matmul.m;
  const uint64_t streamed = holds_b ? matmul.m : matmul.n;
  const uint64_t across = ceil_div(held, array_.cols);
  if (matmul.start != Start::partial_sums) sums_at_.clear();
  sums_at_.resize(matmul.groups * across);

  // What is left of the previous drain is hidden.
  counters_.stall_drain +=
      kDrainCycles - (drain_end_ - std::min(drain_end_, std::max(wave_end_, now)));
  // Across before down, so that a tile seldom needs the sums of the one just before.
  for (uint64_t k = 0; k < matmul.k; k += array_.rows) {
    for (uint64_t column = 0; column < sums_at_.size(); ++column) {
      const HeldTile tile{
          .depth = std::min<uint64_t>(array_.rows, matmul.k - k),
          .cols = std::min<uint64_t>(array_.cols, held - column % across * array_.cols),
          .streamed = streamed,
          .takes_sums = k > 0 || matmul.start != Start::zero,
          .dtype = matmul.dtype};
      sums_at_[column] = schedule(tile, now, sums_at_[column]);
    }
  }
  drain_end_ = wave_end_ + kDrainCycles;
  intake_.finish(drain_end_);
  finished().push_back({drain_end_});
}

Cycle StationaryEngine::ready_at(DType dtype) const {
  if (!array_.overlap || dtype != dtype_) return wave_end_;
  // It could enter from the first beat on, but gains nothing by being there before the last.
  return std::max(first_beat_ + array_.rows, feed_end_) - array_.rows;
}

Cycle StationaryEngine::starved_cycles(Cycle from, Cycle to) const {
  from = std::max(from, ready_at(dtype_));
  to = std::min(to, wave_end_);
  return to - std::min(from, to);
}

Cycle StationaryEngine::count(const HeldTile& tile) {
  const uint64_t bytes = tile.depth * (tile.cols + tile.streamed) * bytes_of(tile.dtype) +
                         tile.cols * tile.streamed * kSumBytes * (tile.takes_sums ? 2 : 1);
  const Cycle port_cycles = port_bytes_per_cycle_ == 0 ? 0 : ceil_div(bytes, port_bytes_per_cycle_);
  counters_.macs += tile.depth * tile.cols * tile.streamed;
  counters_.mapped_pes += tile.depth * tile.cols;
  counters_.offered_pes += uint64_t{array_.rows} * array_.cols;
  counters_.engine_bytes += bytes;
  counters_.engine_port_cycles += port_cycles;

  const Cycle feed =
      array_.overlap ? std::max<Cycle>(array_.rows, tile.streamed) : array_.rows + tile.streamed;
  return port_cycles - std::min(port_cycles, feed);
}

Cycle StationaryEngine::schedule(const HeldTile& tile, Cycle now, Cycle sums_at) {
  const Cycle room_at = std::max(now, ready_at(tile.dtype));
  const Cycle pause = std::max(room_at, fed_at_) - room_at + count(tile);
  const Cycle loaded_at = room_at + pause + array_.rows;
  const Cycle counted_until = std::max(now, wave_end_);
  const Cycle column_cycles = Cycle{array_.rows} * stages_of(tile.dtype, float_stages_);

  dtype_ = tile.dtype;
  first_beat_ = array_.overlap ? std::max(loaded_at, sums_at) : loaded_at;
  feed_end_ = first_beat_ + tile.streamed;
  wave_end_ = feed_end_ + column_cycles + array_.cols - 2;

  const Cycle waits_for_sums = first_beat_ - loaded_at;
  counters_.stall_sram += pause;
  counters_.stall_drain += waits_for_sums;
  counters_.compute_cycles += wave_end_ - counted_until - pause - waits_for_sums;
  return first_beat_ + column_cycles + kDrainCycles;
}

}  // namespace systole
