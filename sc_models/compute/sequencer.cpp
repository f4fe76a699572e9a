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
  Job job{matmul, footprint_of(matmul).written, pushed_, pushed_ + tiles, intake_.set_up(now)};
  if (matmul.start != Start::zero) link_to_earlier_sums(job);
  jobs_.push_back(job);
  pushed_ += tiles;
}

uint32_t Sequencer::tile_groups(const Matmul& matmul) const {
  return std::max(std::min(matmul.tile_groups, tile_cols(matmul) / matmul.n), 1U);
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
            .begins_matmul = index == 0,
            .ends_matmul = issued_ == job.end_tile,
            .groups = groups};
  if (tile.begins_matmul) tile.fed_at = job.set_up_at + tile.rows + kFeedCycles;
  const uint64_t read_cycles = std::max(count(tile), turn_cycles(tile));
  const uint64_t feed_cycles = std::max(tile.depth(), array_.rows);
  tile.pause_cycles = read_cycles - std::min(read_cycles, feed_cycles);
  advance(tile);
  return tile;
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

uint64_t Sequencer::count(const Tile& tile) {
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
  if (port_bytes_per_cycle_ == 0) return 0;

  const uint64_t port_cycles = ceil_div(operand_bytes + sum_bytes, port_bytes_per_cycle_);
  counters_.engine_port_cycles += port_cycles;
  return port_cycles;
}

uint64_t Sequencer::turn_cycles(const Tile& tile) const {
  const Matmul& matmul = tile.matmul;
  if (!matmul.is_interleaved()) return 0;
  const uint64_t chunks_a_turn =
      ceil_div(uint64_t{tile.groups} * matmul.group_run, 2 * uint64_t{array_.rows});
  return uint64_t{tile.rows} * (matmul.k / matmul.group_run) * chunks_a_turn;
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
