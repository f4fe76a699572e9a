#include "sc_models/compute/clocked_engine.h"

#include <fmt/core.h>

#include <algorithm>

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
      make_array_(std::move(make_array)),
      in_(config_.rows, config_.cols),
      results_(size_t{config_.rows} * config_.cols) {
  in_.overlap = config_.overlap;
}

void ClockedEngine::start(const Matmul& matmul, Cycle /*now*/) {
  if (!array_) array_ = make_array_();
  sequencer_.push(matmul);
}

Cycle ClockedEngine::tick(Cycle now) {
  if (idle()) return kNever;
  if (beats_left_ == 0) offer_next_tile();
  drive_beat();
  drive_preload();

  const ArrayOutputs& out = array_->settle(in_);
  watch_for_a_hang(out, now);
  count_cycle(out);
  if (in_.in_valid && out.in_ready) --beats_left_;
  if (in_.preload_valid && out.preload_ready) {
    preloads_.erase(preloads_.begin(), preloads_.begin() + config_.cols);
  }
  if (out.out_valid) collect(out, now);
  array_->clock(in_);
  return idle() ? kNever : now + 1;
}

void ClockedEngine::offer_next_tile() {
  if (!waiting_ && !sequencer_.empty()) waiting_ = sequencer_.next();
  if (!waiting_ || waiting_->after_tiles > sequencer_.retired_tiles()) return;
  const Tile& tile = in_flight_.emplace_back(*waiting_);
  waiting_.reset();
  if (tile.begins_matmul) read_operands(tile.matmul, operands_);
  if (tile.matmul.start != Start::zero) queue_preload(tile);
  beats_left_ = tile.depth();
  pause_left_ = tile.pause_cycles;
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

void ClockedEngine::drive_beat() {
  in_.in_valid = beats_left_ > 0 && pause_left_ == 0;
  if (beats_left_ == 0) {  // Ask whether a deep tile could begin.
    in_.first = true;
    in_.last = false;
    in_.depth = config_.rows;
    in_.wants_preload = false;
    return;
  }
  const Tile& tile = in_flight_.back();
  const Matmul& matmul = tile.matmul;
  const size_t beat = tile.depth() - beats_left_;
  in_.first = beat == 0;
  in_.last = beats_left_ == 1;
  in_.dtype = matmul.dtype;
  in_.depth = std::min(tile.depth(), config_.rows);
  in_.wants_preload = matmul.start != Start::zero;

  const size_t groups = matmul.groups;
  const size_t k = beat % matmul.k;
  const size_t place = beat / matmul.k;  // Among the tile's groups.
  const size_t group = tile.group + place;
  const size_t cols = tile.cols / tile.groups;
  const EdgePins left{in_.row_valid, in_.a, in_.a_high};
  const EdgePins top{in_.col_valid, in_.b, in_.b_high};
  drive_edge(operands_.a, matmul.dtype, (tile.row * groups + group) * matmul.k + k,
             groups * matmul.k, 0, tile.rows, matmul.swap ? top : left);
  drive_edge(operands_.b, matmul.dtype, (k * groups + group) * matmul.n + tile.col, 1, place * cols,
             cols, matmul.swap ? left : top);
}

void ClockedEngine::drive_preload() {
  in_.preload_valid = !preloads_.empty();
  if (in_.preload_valid) std::copy_n(preloads_.begin(), config_.cols, in_.preload.begin());
}

void ClockedEngine::count_cycle(const ArrayOutputs& out) {
  const bool has_no_tile = beats_left_ == 0 && out.in_ready;
  starved_ = out.busy && has_no_tile && !waiting_;
  if (pause_left_ > 0 && out.in_ready) {  // A bubble is a beat that the array would have taken.
    --pause_left_;
    ++counters_.stall_sram;
  } else if (out.busy && !(has_no_tile && waiting_)) {
    ++counters_.compute_cycles;
  } else {
    ++counters_.stall_drain;
  }
}

void ClockedEngine::watch_for_a_hang(const ArrayOutputs& out, Cycle now) {
  const bool moves = out.out_valid || (beats_left_ > 0 && out.in_ready);
  quiet_cycles_ = moves ? 0 : quiet_cycles_ + 1;
  // A sound array is never quiet for longer than R + C cycles. Leave room for deeper pipelines.
  if (quiet_cycles_ < 1000 + 8 * (config_.rows + config_.cols)) return;
  throw ArrayError(
      fmt::format("time-out in cycle {}: for {} cycles the array has given no result{}", now,
                  quiet_cycles_, beats_left_ > 0 ? " and taken no beat" : ""));
}

void ClockedEngine::collect(const ArrayOutputs& out, Cycle now) {
  const bool is_fed = in_flight_.size() > (beats_left_ > 0 ? 1 : 0);
  if (!is_fed || out.out_last != (result_row_ + 1 == config_.rows)) {
    throw ArrayError(fmt::format(
        "in cycle {} the array gave {}", now,
        is_fed ? "a tile with the wrong number of rows" : "a result before its tile's last beat"));
  }
  const Tile& tile = in_flight_.front();
  for (size_t j = 0; j < config_.cols; ++j) {
    if (const std::optional<size_t> index = sum_index(tile, result_row_, j)) {
      results_[*index] = out.out[j];
    }
  }
  ++result_row_;
  if (!out.out_last) return;
  sram().write(sums_of(tile), results_.data());
  if (tile.ends_matmul) finished().push_back({now + 1});
  sequencer_.retire();
  in_flight_.pop_front();
  result_row_ = 0;
}

std::optional<size_t> ClockedEngine::sum_index(const Tile& tile, size_t i, size_t j) {
  if (tile.matmul.swap) std::swap(i, j);
  if (i >= tile.rows || j >= tile.cols) return std::nullopt;
  return i * tile.cols + j;
}

}  // namespace systole
