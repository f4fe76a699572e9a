#include "sc_models/compute/tile_timing.h"

#include <algorithm>
#include <span>

#include "sc_models/base/arithmetic.h"
#include "sc_models/spec/float_stages.h"

namespace systole {
namespace {

Cycle cycles_between(Cycle from, Cycle to) { return to - std::min(from, to); }

}  // namespace

TileTiming::TileTiming(const DeviceConfig& device, Counters& counters)
    : array_(device.array), float_stages_(float_stages(device)), counters_(counters) {}

Cycle TileTiming::free_slot(Cycle from) const {
  from = std::max(from, *std::min_element(slot_ends_.begin(), slot_ends_.begin() + stages_));
  for (size_t slot = from % stages_; slot_ends_[slot] > from; ++from) {
    if (++slot == stages_) slot = 0;
  }
  return from;
}

Cycle TileTiming::ready_at(const Tile& tile, Cycle from) const {
  const Cycle alone = std::max(from, wave_end_);
  if (from == alone || tile.matmul.dtype != dtype_) return alone;
  // A column takes in one preload and lets out one result a cycle, so first beats must be R cycles
  // apart, and so must last beats.
  const Cycle span = Cycle{stages_} * (tile.depth() - 1);
  from = std::max(from, cycles_between(span, feed_end_ - 1 + array_.rows));
  const Cycle joined = from <= room_at_ ? room_at_ : free_slot(from);
  return array_.overlap || joined < joining_end_ ? joined : alone;
}

Cycle TileTiming::starved_cycles(Cycle from, Cycle to) const {
  if (!array_.overlap) return 0;
  return cycles_between(std::max({from, room_at_, feed_end_}), std::min(to, wave_end_));
}

Cycle TileTiming::bubbles(Cycle from, Cycle to) const {
  from = std::max(from, room_at_);
  to = std::min(to, feed_end_);
  if (from >= to) return 0;
  const auto beats_from = [&](Cycle cycle, Cycle end) {
    return ceil_div(cycles_between(cycle, end), stages_);
  };
  Cycle cycles = to - from;
  for (const Cycle end : std::span(slot_ends_).first(stages_))
    cycles -= beats_from(from, end) - beats_from(to, end);
  return cycles;
}

Cycle TileTiming::schedule(const Tile& tile, Cycle offered_at, Cycle sums_at) {
  const Cycle fed_at = std::max(offered_at, tile.fed_at);
  const Cycle waits_for_operands = starved_cycles(offered_at, fed_at);
  const Cycle waits_for_sums = starved_cycles(fed_at, sums_at);
  counters_.compute_cycles -= waits_for_operands + waits_for_sums;
  counters_.stall_sram += waits_for_operands;
  counters_.stall_drain += waits_for_sums;
  count_pause(std::min(std::max(offered_at, wave_end_), fed_at), fed_at);

  Cycle from = std::max(fed_at, sums_at);
  if (tile.pause_cycles > 0) {
    const Cycle pause_at = ready_at(tile, std::max(from, ports_end_));
    const Cycle pause_end = pause_at + tile.pause_cycles;
    count_pause(pause_at, pause_end);
    counters_.bubble_cycles -= bubbles(from, pause_end);  // No tile was lacking.
    from = pause_end;
  }
  const Cycle start = ready_at(tile, from);

  // Of the cycles that it adds, those with a wave in flight are compute.
  const Cycle adds_from = std::max(offered_at, drain_end_);
  const Cycle wave_adds_from = std::max(start, wave_end_);
  counters_.bubble_cycles += bubbles(0, start) - last_bubbles_;
  begin(tile, start);
  last_bubbles_ = tile.ends_matmul ? bubbles(0, kNever) : 0;
  counters_.bubble_cycles += last_bubbles_;
  counters_.compute_cycles += wave_end_ - wave_adds_from;
  counters_.stall_drain += (drain_end_ - adds_from) - (wave_end_ - wave_adds_from);
  return drain_end_;
}

/// Takes its cycles from what they would be otherwise.
void TileTiming::count_pause(Cycle from, Cycle to) {
  const Cycle in_wave = cycles_between(from, std::min(to, wave_end_));
  counters_.stall_sram += to - from;
  counters_.compute_cycles -= in_wave;
  counters_.stall_drain -= to - from - in_wave;
}

void TileTiming::begin(const Tile& tile, Cycle start) {
  dtype_ = tile.matmul.dtype;
  stages_ = stages_of(dtype_, float_stages_);
  start_ = start;
  feed_end_ = start + Cycle{stages_} * (tile.depth() - 1) + 1;
  slot_ends_[start % stages_] = feed_end_;
  room_at_ = free_slot(start + array_.rows);
  if (start >= wave_end_) joining_end_ = feed_end_;
  // Each tile has the ports for as long as it would take the array alone, with one stage.
  ports_end_ =
      std::min(std::max(ports_end_, start) + std::max(tile.depth(), array_.rows), feed_end_);
  wave_end_ = feed_end_ + array_.rows + array_.cols - 2 + (stages_ - 1);
  drain_end_ = wave_end_ + kDrainCycles;
}

}  // namespace systole
