#include "tb/cosim/axi_memory.h"

#include <fmt/core.h>

#include <algorithm>

#include "sc_models/compute/array_pins.h"
#include "sc_models/spec/core_timing.h"

namespace systole {
namespace {

void require_of_master(bool holds, std::string_view breach) {
  if (!holds) throw ArrayError(fmt::format("AXI: {}", breach));
}

}  // namespace

AxiMemory::AxiMemory(MemoryPins& pins, Random& random, Bins& bins)
    : pins_(pins), random_(random), bins_(bins) {
  reset();
}

void AxiMemory::place(uint64_t base, size_t bytes, uint64_t refused) {
  base_ = base;
  refused_ = refused;
  bytes_.assign(bytes, 0);
}

std::span<uint8_t> AxiMemory::at(uint64_t address, size_t bytes) {
  if (address - base_ > bytes_.size() - bytes)
    throw ArrayError(fmt::format("the core reached {:#x}, which no command names", address));
  return {&bytes_[address - base_], bytes};
}

void AxiMemory::reset() {
  reads_ = {};
  writes_.clear();
  write_beats_.clear();
  responses_.clear();
  offers_beat_ = offers_response_ = is_within_read_ = false;
  for (uint32_t& percent : stall_percent_) percent = random_.among({0U, 0U, 10U, 50U, 85U});
  most_latency_cycles_ = random_.among({0U, 20U, 300U});
}

bool AxiMemory::is_idle() const {
  return reads_[0].empty() && reads_[1].empty() && writes_.empty() && write_beats_.empty() &&
         responses_.empty() && !offers_beat_;
}

void AxiMemory::AxiBurst::advance() {
  wanted_bytes_left -= std::min(wanted_bytes_left, bytes());
  address += bytes();
  --beats_left;
}

AxiResponse AxiMemory::any_error() {
  return random_.among({AxiResponse::slave_error, AxiResponse::decode_error});
}

void AxiMemory::drive() {
  pins_.ar.ready.set(goes(kAr));
  pins_.aw.ready.set(goes(kAw));
  pins_.w.ready.set(goes(kW));
  if (!offers_beat_ && goes(kR)) offer_read_beat();
  pins_.r.valid.set(offers_beat_);
  if (!offers_response_ && !responses_.empty() && responses_.front().due <= cycle_ && goes(kB)) {
    offers_response_ = true;
    pins_.b_id.set_value(AddressPins::kDataId);
    pins_.b_response.set_value(static_cast<uint64_t>(responses_.front().code));
  }
  pins_.b.valid.set(offers_response_);
}

void AxiMemory::offer_read_beat() {
  const auto is_due = [&](size_t id) {
    return !reads_[id].empty() && reads_[id].front().due <= cycle_;
  };
  size_t id = random_.between(0, 1);
  if (!is_due(id)) id ^= 1;
  if (!is_due(id)) return;
  AxiBurst& burst = reads_[id].front();
  bins_["ids_interleave"] += is_within_read_ && id != pins_.r_id.value() ? 1 : 0;

  const std::span lanes = pins_.r_data.bytes();
  std::ranges::generate(lanes, [&] { return static_cast<uint8_t>(random_.bits()); });
  const uint64_t wanted = std::min(burst.bytes(), burst.wanted_bytes_left);
  const bool fails = burst.is_refused || burst.failing_beat == burst.beats_left;
  if (!fails) std::ranges::copy(at(burst.address, wanted), &lanes[burst.address % lanes.size()]);
  pins_.r_id.set_value(id);
  pins_.r_response.set_value(static_cast<uint64_t>(fails ? any_error() : AxiResponse::okay));
  burst.advance();
  is_within_read_ = burst.beats_left > 0;
  pins_.r_last.set(!is_within_read_);
  if (!is_within_read_) reads_[id].pop_front();
  offers_beat_ = true;
}

AxiMemory::AxiBurst AxiMemory::take_burst(const AddressPins& pins, const std::string& channel) {
  const AxiUser user(pins.user.value());
  AxiBurst burst{.address = pins.address.value(),
                 .beat_bytes = uint64_t{1} << pins.size.value(),
                 .beats_left = pins.length.value() + 1,
                 .wanted_bytes_left = user.bytes,
                 .due = cycle_ + random_.between(0, most_latency_cycles_),
                 .is_refused = pins.address.value() >= refused_};
  const uint64_t reach = burst.bytes() + (burst.beats_left - 1) * burst.beat_bytes;
  require_of_master(pins.burst.value() == 1, "a burst is not INCR");
  require_of_master(burst.beat_bytes <= pins_.r_data.bytes().size(),
                    "a beat is wider than the bus");
  require_of_master(burst.address % kAxiPageBytes + reach <= kAxiPageBytes,
                    "a burst crosses 4 KiB");
  // A row of a store whose index is outside its table has no bytes.
  const bool is_token = user.caching == AxiUser::Caching::prefetch || user.bytes == 0;
  require_of_master(is_token ? burst.beats_left == 1 : reach - user.bytes < burst.beat_bytes,
                    "AxUSER's bytes do not end in the last beat");
  if (bursts_to_failure_ && (*bursts_to_failure_)-- == 0) {
    bursts_to_failure_.reset();
    burst.failing_beat = random_.between(1, static_cast<uint32_t>(burst.beats_left));
  }

  bins_[channel + "_unaligned"] += burst.address % burst.beat_bytes != 0 ? 1 : 0;
  bins_[channel + "_narrow"] += burst.beat_bytes < pins_.r_data.bytes().size() ? 1 : 0;
  bins_[channel + "_ends_at_4_kib"] += (burst.address + user.bytes) % kAxiPageBytes == 0 ? 1 : 0;
  bins_[channel + "_error"] += burst.is_refused || burst.failing_beat != 0 ? 1 : 0;
  return burst;
}

void AxiMemory::write(const WriteBeat& beat) {
  AxiBurst& burst = writes_.front();
  const uint64_t first = burst.address % beat.data.size();
  const uint64_t wanted = std::min(burst.bytes(), burst.wanted_bytes_left);
  for (size_t lane = 0; lane < beat.data.size(); ++lane) {
    require_of_master(((beat.strobes[lane / 8] >> lane % 8 & 1) != 0) == (lane - first < wanted),
                      "WSTRB is not the bytes of the burst");
  }
  if (!burst.is_refused && wanted > 0)
    std::copy_n(&beat.data[first], wanted, at(burst.address, wanted).begin());
  burst.advance();
  require_of_master(beat.is_last == (burst.beats_left == 0), "WLAST is not on the last beat");
  if (!beat.is_last) return;
  responses_.push_back(
      {cycle_ + random_.between(0, most_latency_cycles_),
       burst.is_refused || burst.failing_beat != 0 ? any_error() : AxiResponse::okay});
  writes_.pop_front();
}

bool AxiMemory::observe() {
  ++cycle_;
  if (pins_.ar.is_taken()) reads_.at(pins_.ar.id.value()).push_back(take_burst(pins_.ar, "read"));
  if (pins_.aw.is_taken()) writes_.push_back(take_burst(pins_.aw, "write"));
  if (pins_.w.is_taken()) {
    const std::span data = pins_.w_data.bytes();
    const std::span strobes = pins_.w_strobes.bytes();
    write_beats_.push_back(
        {{data.begin(), data.end()}, {strobes.begin(), strobes.end()}, pins_.w_last.is_high()});
    bins_["data_before_address"] += writes_.empty() ? 1 : 0;
  }
  for (; !writes_.empty() && !write_beats_.empty(); write_beats_.pop_front())
    write(write_beats_.front());
  if (pins_.r.is_taken()) offers_beat_ = false;
  if (pins_.b.is_taken()) {
    offers_response_ = false;
    responses_.pop_front();
  }
  return pins_.ar.is_taken() || pins_.r.is_taken() || pins_.aw.is_taken() || pins_.w.is_taken() ||
         pins_.b.is_taken();
}

}  // namespace systole
