#pragma once

#include <algorithm>
#include <cstdint>

#include "sc_models/memory/hbm_config.h"
#include "sc_models/memory/hbm_request_queue.h"
#include "sc_models/tlm/clock.h"

namespace systole {

/// The first cycles in which a bank group may take each kind of command.
struct HbmGroupGates {
  Cycle activate = 0;
  Cycle read = 0;
  Cycle write = 0;
};

/// One bank: its open row, its queue of requests, and the timing rules that concern it alone.
class HbmBank {
 public:
  explicit HbmBank(const HbmConfig& config) : config_(config) {}

  bool is_open() const { return open_row_ != kClosed; }
  /// Whether the open row has served a read or write.
  bool row_is_used() const { return row_uses_ > 0; }
  bool is_idle() const { return queue_.empty(); }
  bool is_full() const { return queue_.size() == config_.hbm.bank_queue_depth; }
  const Fifo<HbmEntry>& queue() const { return queue_; }

  // The commands that its queue calls for.
  bool wants_activate() const { return !is_open() && !is_idle(); }
  bool wants_column() const { return read_hits_ + write_hits_ > 0; }
  bool wants_precharge() const {
    return is_open() && !is_idle() && queue_.front().request.row != open_row_ &&
           (!wants_column() || row_uses_ >= config_.hbm.row_hit_limit);
  }

  // The first cycle in which each is legal.
  Cycle activate_at(const HbmGroupGates& group) const {
    return std::max(activate_gate_, group.activate);
  }
  Cycle column_at(const HbmGroupGates& group) const {
    return std::min(read_hits_ > 0 ? read_at(group) : kNever,
                    write_hits_ > 0 ? write_at(group) : kNever);
  }
  Cycle precharge_at() const { return precharge_gate_; }

  /// Returns whether that can change what it wants: only a first request or first hit does.
  bool push(const HbmEntry& entry) {
    queue_.push(entry);
    return count_hit(entry.request) == 1 || queue_.size() == 1;
  }

  /// Opens the row of the oldest request.
  void activate(Cycle now) {
    open_row_ = queue_.front().request.row;
    row_uses_ = 0;
    for (uint32_t place = 0; place < queue_.size(); ++place) count_hit(queue_[place].request);
    read_gate_ = now + config_.activate_to_read;
    write_gate_ = now + config_.activate_to_write;
    precharge_gate_ = now + config_.activate_to_precharge;
    activate_gate_ = now + config_.activate_to_activate;
  }

  void precharge(Cycle now) {
    open_row_ = kClosed;
    read_hits_ = write_hits_ = 0;
    activate_gate_ = std::max(activate_gate_, now + config_.precharge_to_activate);
  }

  /// Reads or writes for the oldest row hit that is legal now, and returns that request.
  HbmRequest serve_hit(Cycle now, const HbmGroupGates& group) {
    const auto is_legal_hit = [&](const HbmRequest& request) {
      return request.row == open_row_ && (request.write ? write_at(group) : read_at(group)) <= now;
    };
    uint32_t hit = 0;
    while (!is_legal_hit(queue_[hit].request)) ++hit;
    const HbmRequest request = queue_[hit].request;
    queue_.remove(hit);
    ++row_uses_;
    --(request.write ? write_hits_ : read_hits_);
    const uint32_t gap = request.write ? config_.write_to_precharge : config_.read_to_precharge;
    precharge_gate_ = std::max(precharge_gate_, now + gap);
    return request;
  }

 private:
  static constexpr uint32_t kClosed = UINT32_MAX;

  Cycle read_at(const HbmGroupGates& group) const { return std::max(read_gate_, group.read); }
  Cycle write_at(const HbmGroupGates& group) const { return std::max(write_gate_, group.write); }

  /// Returns the hits of its kind, or 0 for a miss.
  uint32_t count_hit(const HbmRequest& request) {
    return request.row == open_row_ ? ++(request.write ? write_hits_ : read_hits_) : 0;
  }

  const HbmConfig& config_;
  Fifo<HbmEntry> queue_;
  uint32_t open_row_ = kClosed;
  uint32_t row_uses_ = 0;
  // Queued requests for the open row.
  uint32_t read_hits_ = 0;
  uint32_t write_hits_ = 0;
  Cycle activate_gate_ = 0;
  Cycle precharge_gate_ = 0;
  Cycle read_gate_ = 0;
  Cycle write_gate_ = 0;
};

}  // namespace systole
