#include "sc_models/memory/hbm_timing.h"

#include <algorithm>
#include <utility>

#include "sc_models/base/arithmetic.h"
#include "sc_models/memory/memory_target.h"
#include "sc_models/spec/memory_traits.h"
#include "sc_models/tlm/burst.h"

namespace systole {

using sc_core::sc_time;
using Input = HbmChannel::Input;

HbmTiming::HbmTiming(const DeviceConfig& device, DramCompletions& completions)
    : config_{hbm_in_effect(device.memory)},
      map_(device),
      clock_(traits_of(device.memory).clock_mhz),
      request_bytes_(traits_of(device.memory).line_bytes),
      completions_(completions) {
  const uint32_t pseudo_channels = device.memory.pseudo_channels();
  const uint32_t fifo_bytes = device.has_interconnect() ? device.interconnect.queue_bytes : 0;
  const std::vector<Cycle> fifo(ceil_div(fifo_bytes, pseudo_channels * request_bytes_));
  for (uint32_t lane = 0; lane < device.memory.channels * pseudo_channels; ++lane) {
    lanes_.push_back({{config_, log_, lane}, fifo});
  }
  // Behind a FIFO, a channel knows only of its own requests.
  input_while_refused_ = fifo.empty() ? Input::waiting : Input::idle;
}

sc_time HbmTiming::accept(const DramAccess& access, const sc_time& arrival) {
  advance(arrival);
  const Cycle first_cycle = now_;
  const uint32_t tag = take_tag();
  Burst& burst = bursts_[tag] = {access, is_timed_as_write(*access.payload)};
  if (burst.write) ++write_bursts_;

  uint64_t previous_end = 0;
  for_each_run(*access.payload, [&](uint64_t address, uint32_t bytes) {
    if (bytes == 0) return;
    uint64_t next = address & ~uint64_t{request_bytes_ - 1};
    // A run that carries on within the last request of the one before shares it.
    if (address >= previous_end && next < previous_end) next += request_bytes_;
    previous_end = address + bytes;
    while (next < previous_end) {
      const auto [channel, bank, row] = map_(next);
      const uint64_t end = std::min(previous_end, (next | (map_.block_bytes() - 1)) + 1);
      for (; next < end; next += request_bytes_) {
        offer(lanes_[channel], {tag, row, bank, burst.write});
        ++burst.requests_left;
      }
    }
  });

  earliest_column_ = std::min(earliest_column_, now_);
  if (now_ > first_cycle) run_busy_channels(input_while_refused_);
  complete_bursts();
  return clock_.edge(now_);
}

void HbmTiming::advance(const sc_time& now) {
  const Cycle cycle = clock_.cycle_from(now);
  if (cycle <= now_) return;
  now_ = cycle;
  run_busy_channels(Input::idle);
  complete_bursts();
}

/// The soonest that a burst could finish, if it had every channel to itself.
std::optional<sc_time> HbmTiming::deadline() const {
  if (free_tags_.size() == bursts_.size()) return std::nullopt;
  const uint64_t rounds = (fewest_requests_left() - 1) / lanes_.size();
  const uint32_t latency = write_bursts_ > 0
                               ? std::min(config_.write_to_finish, config_.read_to_finish)
                               : config_.read_to_finish;
  return clock_.edge(earliest_column_ + rounds * config_.column_to_column_other_group + latency);
}

DramCounters HbmTiming::counters() {
  for (Lane& lane : lanes_) {
    if (!lane.busy) lane.channel.run_until(now_, Input::idle);  // For its refreshes.
  }
  DramCounters counters = log_.counters;
  counters.bus_bytes = (counters.reads + counters.writes) * request_bytes_;
  return counters;
}

uint32_t HbmTiming::take_tag() {
  if (free_tags_.empty()) {
    bursts_.emplace_back();
    return static_cast<uint32_t>(bursts_.size() - 1);
  }
  const uint32_t tag = free_tags_.back();
  free_tags_.pop_back();
  return tag;
}

inline void HbmTiming::offer(Lane& lane, HbmRequest request) {
  if (!std::exchange(lane.busy, true)) busy_lanes_.push_back(&lane);
  if (lane.fifo_free_at.empty()) {
    now_ = lane.channel.accept(request, now_, input_while_refused_);
    return;
  }
  Cycle& free_at = lane.fifo_free_at[lane.fifo_tail];
  if (++lane.fifo_tail == lane.fifo_free_at.size()) lane.fifo_tail = 0;
  now_ = std::max(now_, free_at);
  free_at = lane.channel.accept(request, now_, input_while_refused_);
}

/// Brings them up to now_.
void HbmTiming::run_busy_channels(Input input) {
  earliest_column_ = kNever;
  std::erase_if(busy_lanes_, [&](Lane* lane) {
    lane->channel.run_until(now_, input);
    const Cycle column = lane->channel.earliest_column();
    earliest_column_ = std::min(earliest_column_, column);
    lane->busy = column != kNever;
    return !lane->busy;
  });
}

/// Completes the bursts whose last request has issued.
void HbmTiming::complete_bursts() {
  for (const auto& [tag, channel, cycle] : log_.finishes) {
    Burst& burst = bursts_[tag];
    if (timeline != nullptr) {
      record(channel, burst.write, clock_.edge(cycle - kHbmBurstCycles), clock_.edge(cycle),
             request_bytes_);
    }
    burst.finish = std::max(burst.finish, cycle);
    if (--burst.requests_left > 0) continue;
    completions_.push({clock_.edge(burst.finish), burst.access});
    if (burst.write) --write_bursts_;
    free_tags_.push_back(tag);
  }
  log_.finishes.clear();
}

/// No unfinished burst has fewer. Where many can be in flight, a search costs more than it saves.
uint64_t HbmTiming::fewest_requests_left() const {
  constexpr size_t kWorthSearching = 64;
  if (bursts_.size() > kWorthSearching) return 1;
  uint64_t fewest = kHuge;
  for (const Burst& burst : bursts_) {
    if (burst.requests_left > 0) fewest = std::min(fewest, burst.requests_left);
  }
  return fewest;
}

}  // namespace systole
