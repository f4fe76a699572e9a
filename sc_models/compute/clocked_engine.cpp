#include "sc_models/compute/clocked_engine.h"

#include <fmt/core.h>

#include <algorithm>

#include "sc_models/spec/float_stages.h"

namespace systole {
namespace {

SramPort::Block sums_of(const Tile& tile) {
  const Matmul& matmul = tile.matmul;
  const uint64_t pitch = uint64_t{matmul.groups} * matmul.n;
  const uint64_t corner = tile.row * pitch + uint64_t{tile.group} * matmul.n + tile.col;
  return {matmul.sums + corner * kSumBytes, tile.cols * kSumBytes, tile.rows, pitch * kSumBytes};
}

/// The pins of the array's rows, or of its columns.
struct EdgePins {
  std::vector<uint8_t>& valid;
  std::vector<uint16_t>& low;
  std::vector<uint16_t>& high;
};

/// Puts `count` elements, `step` apart, on an edge from `first_pin` on.
void drive_edge(const std::vector<uint8_t>& block, DType dtype, size_t first, size_t step,
                size_t first_pin, size_t count, const EdgePins& edge) {
  std::ranges::fill(edge.valid, 0);
  const uint32_t size = bytes_of(dtype);
  for (size_t i = 0; i < count; ++i) {
    const size_t pin = first_pin + i;
    const uint8_t* bytes = &block[(first + i * step) * size];
    edge.valid[pin] = 1;
    edge.low[pin] = static_cast<uint16_t>(size == 1 ? bytes[0] : bytes[0] | bytes[1] << 8);
    if (size == 4) edge.high[pin] = static_cast<uint16_t>(bytes[2] | bytes[3] << 8);
  }
}

}  // namespace

ClockedEngine::ClockedEngine(const sc_core::sc_module_name& name, const EngineContext& context,
                             ArrayFactory make_array)
    : Engine(name, context),
      config_(context.device.array),
      counters_(context.counters),
      sequencer_(context.device, context.counters),
      feeder_(config_.rows, float_stages(context.device)),
      make_array_(std::move(make_array)),
      in_(config_.rows, config_.cols),
      results_(size_t{config_.rows} * config_.cols) {
  in_.overlap = config_.overlap;
}

void ClockedEngine::start(const Matmul& matmul, Cycle now) {
  if (!array_) array_ = make_array_();
  sequencer_.retire_until(now);
  sequencer_.push(matmul, now);
}

Cycle ClockedEngine::tick(Cycle now) {
  if (idle()) {
    if (now < written_back_at_) ++counters_.stall_drain;
    return next_after(now);
  }
  if (feeder_.has_room()) queue_next_tile(now);
  const bool has_no_tile = feeder_.has_room() && !feeder_.has_open_tile();
  drive_beat(feeder_.offer());
  drive_preload();

  const ArrayOutputs& out = array_->settle(in_);
  const bool takes_beat = in_.in_valid && out.in_ready;
  const bool takes_preload = in_.preload_valid && out.preload_ready;
  // An empty array could begin a tile, even one that is never ready before a beat is valid.
  const bool is_empty =
      feeder_.ended_tiles() == sequencer_.written_tiles() && !feeder_.has_open_tile();
  const Feeder::Wait wait = feeder_.clock(out.in_ready || (is_empty && !in_.in_valid));
  watch_for_a_hang(takes_beat || takes_preload || out.out_valid || wait == Feeder::Wait::ports,
                   now);
  count_cycle(out, has_no_tile && out.in_ready, wait, now);
  if (takes_preload) preloads_.erase(preloads_.begin(), preloads_.begin() + config_.cols);
  if (out.out_valid) collect(out, now);
  array_->clock(in_);
  return next_after(now);
}

void ClockedEngine::queue_next_tile(Cycle now) {
  sequencer_.retire_until(now);
  if (!waiting_ && !sequencer_.empty()) waiting_ = sequencer_.next();
  if (!waiting_) return;
  sequencer_.feed(*waiting_);
  if (std::max(waiting_->fed_at, sequencer_.sums_at(*waiting_)) > now) return;
  const Tile tile = *waiting_;
  waiting_.reset();
  if (tile.begins_matmul) {
    latest_operands_ = std::make_shared<Operands>();
    read_operands(tile.matmul, *latest_operands_);
  }
  if (tile.matmul.start != Start::zero) queue_preload(tile);
  in_flight_.push_back({tile, latest_operands_});
  feeder_.queue(tile);
}

void ClockedEngine::queue_preload(const Tile& tile) {
  std::vector<uint32_t> sums(size_t{tile.rows} * tile.cols);
  sram().read(sums_of(tile), sums.data());
  for (size_t i = 0; i < config_.rows; ++i) {
    for (size_t j = 0; j < config_.cols; ++j) {
      const std::optional<size_t> index = sum_index(tile, i, j);
      preloads_.push_back(index ? sums[*index] : 0);
    }
  }
}

void ClockedEngine::drive_beat(const std::optional<Feeder::Offer>& offer) {
  in_.in_valid = offer && offer->is_valid;
  if (!offer) {  // Ask whether a deep tile could begin.
    in_.first = true;
    in_.last = false;
    in_.depth = config_.rows;
    in_.wants_preload = false;
    return;
  }
  const auto& [tile, operands] = in_flight_[offer->tile - sequencer_.written_tiles()];
  const Matmul& matmul = tile.matmul;
  const size_t beat = offer->beat;
  in_.first = beat == 0;
  in_.last = beat + 1 == tile.depth();
  in_.dtype = matmul.dtype;
  in_.depth = std::min(tile.depth(), config_.rows);
  in_.wants_preload = matmul.start != Start::zero;

  const size_t groups = matmul.groups;
  const size_t k = beat % matmul.k;
  const bool is_empty = beat / matmul.k >= tile.groups;
  const size_t place = is_empty ? 0 : beat / matmul.k;  // Among the tile's groups.
  const size_t group = tile.group + place;
  const size_t cols = tile.cols / tile.groups;
  const EdgePins left{in_.row_valid, in_.a, in_.a_high};
  const EdgePins top{in_.col_valid, in_.b, in_.b_high};
  drive_edge(operands->a, matmul.dtype, (tile.row * groups + group) * matmul.k + k,
             groups * matmul.k, 0, tile.rows, matmul.swap ? top : left);
  drive_edge(operands->b, matmul.dtype, (k * groups + group) * matmul.n + tile.col, 1, place * cols,
             is_empty ? 0 : cols, matmul.swap ? left : top);
}

void ClockedEngine::drive_preload() {
  in_.preload_valid = !preloads_.empty();
  if (in_.preload_valid) std::copy_n(preloads_.begin(), config_.cols, in_.preload.begin());
}

/// The array `is_unfed` if it has no open tile, could begin one, and is offered none.
void ClockedEngine::count_cycle(const ArrayOutputs& out, bool is_unfed, Feeder::Wait wait,
                                Cycle now) {
  starved_ = out.busy && is_unfed && !waiting_;
  if (wait == Feeder::Wait::tile) ++counters_.bubble_cycles;
  if (wait == Feeder::Wait::ports) {
    ++counters_.stall_sram;
  } else if (feeder_.has_open_tile() || (out.busy && !(is_unfed && waiting_))) {
    ++counters_.compute_cycles;
  } else {
    ++(waiting_ && now < waiting_->fed_at ? counters_.stall_sram : counters_.stall_drain);
  }
}

void ClockedEngine::watch_for_a_hang(bool moves, Cycle now) {
  quiet_cycles_ = moves ? 0 : quiet_cycles_ + 1;
  if (quiet_cycles_ < kMostQuietCycles) return;
  throw ArrayError(
      fmt::format("time-out in cycle {}: for {} cycles the array has given no result{}", now,
                  quiet_cycles_, in_.in_valid ? " and taken no beat" : ""));
}

void ClockedEngine::collect(const ArrayOutputs& out, Cycle now) {
  const bool is_fed = feeder_.ended_tiles() > sequencer_.written_tiles();
  if (!is_fed || out.out_last != (result_row_ + 1 == config_.rows)) {
    throw ArrayError(fmt::format(
        "in cycle {} the array gave {}", now,
        is_fed ? "a tile with the wrong number of rows" : "a result before its tile's last beat"));
  }
  const Tile& tile = in_flight_.front().tile;
  for (size_t j = 0; j < config_.cols; ++j) {
    if (const std::optional<size_t> index = sum_index(tile, result_row_, j)) {
      results_[*index] = out.out[j];
    }
  }
  ++result_row_;
  if (!out.out_last) return;
  sram().write(sums_of(tile), results_.data());
  written_back_at_ = now + 1 + kWriteBackCycles;
  if (tile.ends_matmul) finished().push_back({written_back_at_});
  sequencer_.write_back(tile, written_back_at_);
  in_flight_.pop_front();
  result_row_ = 0;
}

std::optional<size_t> ClockedEngine::sum_index(const Tile& tile, size_t i, size_t j) {
  if (tile.matmul.swap) std::swap(i, j);
  if (i >= tile.rows || j >= tile.cols) return std::nullopt;
  return i * tile.cols + j;
}

}  // namespace systole
