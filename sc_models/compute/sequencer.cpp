#include "sc_models/compute/sequencer.h"

#include <algorithm>

#include "sc_models/base/arithmetic.h"

namespace systole {

Sequencer::Sequencer(const DeviceConfig& device, Counters& counters)
    : array_(device.array),
      port_bytes_per_cycle_(device.sram.engine_bytes_per_cycle),
      counters_(counters) {}

void Sequencer::push(const Matmul& matmul, Cycle now) {
  const uint64_t tiles = ceil_div(matmul.groups, tile_groups(matmul)) *
                         ceil_div(matmul.m, tile_rows(matmul)) *
                         ceil_div(matmul.n, tile_cols(matmul));
  Job job{matmul, footprint_of(matmul).written, pushed_, pushed_ + tiles, now};
  if (matmul.start != Start::zero) link_to_earlier_sums(job);
  jobs_.push_back(job);
  pushed_ += tiles;
}

uint32_t Sequencer::tile_groups(const Matmul& matmul) const {
  return std::max(std::min(matmul.tile_groups, tile_cols(matmul) / matmul.n), 1U);
}

uint32_t Sequencer::fed_groups(const Matmul& matmul, uint32_t groups) const {
  if (!matmul.is_interleaved() || groups == matmul.groups) return groups;
  const auto to_last = static_cast<uint32_t>(ceil_div(array_.rows, matmul.group_run));
  return std::max(tile_groups(matmul), std::min(to_last, matmul.m));
}

void Sequencer::link_to_earlier_sums(Job& job) const {
  const auto writer = std::find_if(jobs_.rbegin(), jobs_.rend(),
                                   [&](const Job& other) { return other.sums.overlaps(job.sums); });
  if (writer == jobs_.rend()) return;
  job.tile_by_tile = has_same_sums(job.matmul, writer->matmul);
  job.after_tiles = job.tile_by_tile ? writer->first_tile + 1 : writer->end_tile;
}

Tile Sequencer::next() {
  const Job& job = jobs_[current_];
  const Matmul& matmul = job.matmul;
  const uint64_t index = issued_++ - job.first_tile;
  const uint32_t groups = std::min(tile_groups(matmul), matmul.groups - group_);
  Tile tile{.matmul = matmul,
            .group = group_,
            .row = row_,
            .col = col_,
            .rows = std::min(tile_rows(matmul), matmul.m - row_),
            .cols = groups * std::min(tile_cols(matmul), matmul.n - col_),
            .after_tiles = job.after_tiles + (job.tile_by_tile ? index : 0),
            .fed_at = index == 0 ? kNever : 0,
            .begins_matmul = index == 0,
            .ends_matmul = issued_ == job.end_tile,
            .groups = groups,
            .empty_groups = fed_groups(matmul, groups) - groups};
  offered_at_ = job.offered_at;
  feed(tile);
  advance(tile);
  count(tile);
  return tile;
}

void Sequencer::feed(Tile& tile) {
  if (tile.fed_at == kNever && intake_.can_take())
    tile.fed_at = intake_.take(offered_at_) + tile.rows + kFeedCycles;
}

void Sequencer::advance(const Tile& tile) {
  col_ += tile.cols;
  if (col_ < tile.matmul.n) return;
  col_ = 0;
  row_ += tile.rows;
  if (row_ < tile.matmul.m) return;
  row_ = 0;
  group_ += tile.groups;
  if (group_ < tile.matmul.groups) return;
  group_ = 0;
  ++current_;
}

void Sequencer::count(Tile& tile) {
  const Matmul& matmul = tile.matmul;
  const uint64_t outputs = uint64_t{tile.rows} * tile.cols;
  counters_.macs += outputs * matmul.k;
  if (matmul.start != Start::partial_sums) {  // Once an output tile, however K is split.
    counters_.mapped_pes += outputs;
    counters_.offered_pes += uint64_t{array_.rows} * array_.cols;
  }

  const uint64_t operand_bytes =
      uint64_t{matmul.k} * (tile.groups * tile.rows + tile.cols) * bytes_of(matmul.dtype);
  const uint64_t sum_bytes = outputs * kSumBytes * (matmul.start == Start::zero ? 1 : 2);
  counters_.engine_bytes += operand_bytes + sum_bytes;
  if (port_bytes_per_cycle_ == 0) return;

  const uint64_t port_cycles = ceil_div(operand_bytes + sum_bytes, port_bytes_per_cycle_);
  const uint64_t feed_cycles = std::max(tile.depth(), array_.rows);
  tile.pause_cycles = port_cycles - std::min(port_cycles, feed_cycles);
  counters_.engine_port_cycles += port_cycles;
}

void Sequencer::write_back(const Tile& tile, Cycle at) {
  const uint64_t empty_beats = uint64_t{tile.empty_groups} * tile.matmul.k;
  counters_.compute_cycles -= empty_beats;
  counters_.stall_sram += empty_beats;
  sums_at_.push_back(at + kPreloadCycles);
  if (tile.ends_matmul) intake_.finish(at);
}

Cycle Sequencer::sums_at(const Tile& tile) const {
  if (tile.after_tiles <= retired_) return 0;
  return tile.after_tiles > written_tiles() ? kNever : sums_at_[tile.after_tiles - retired_ - 1];
}

void Sequencer::retire_until(Cycle cycle) {
  for (; !sums_at_.empty() && sums_at_.front() <= cycle; sums_at_.pop_front()) {
    if (++retired_ < jobs_.front().end_tile) continue;
    jobs_.pop_front();
    --current_;
  }
}

}  // namespace systole
