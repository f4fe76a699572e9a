#include "sc_models/device/ring_reader.h"

#include <algorithm>

#include "sc_models/base/arithmetic.h"
#include "sc_models/spec/core_timing.h"

namespace systole {

RingReader::RingReader(const DmaConfig& dma, size_t core, RegisterBlock& registers,
                       MemoryPort& memory, ReadChannel& channel, Counters& counters)
    : batch_(std::min<uint64_t>(kFetchBatch, dma.burst_bytes / kDescriptorBytes)),
      core_(core),
      registers_(registers),
      memory_(memory),
      channel_(channel),
      counters_(counters) {}

bool RingReader::has_work() const {
  const RingRegisters& ring = registers_.ring(core_);
  return fetching() || !buffer_.empty() || ring.head != ring.tail;
}

Cycle RingReader::next_cycle() const {
  if (phase_ == Phase::asking) return std::max(phase_end_, memory_.free_at());
  if (phase_ == Phase::waiting) return channel_.fetch_at();
  return phase_ == Phase::crossing ? phase_end_ : kNever;
}

void RingReader::fetch(Cycle now) {
  if (fetching() || buffer_.size() > kFetchBatch) return;
  const RingRegisters& ring = registers_.ring(core_);
  const uint64_t waiting = ring.tail - ring.head;
  if (waiting == 0) return;
  if (waiting > ring.entries || ring.base % kDescriptorBytes != 0)
    return buffer_.push_back({Fault::ring, now});

  const uint64_t entry = ring.head % ring.entries;
  address_ = ring.base + entry * kDescriptorBytes;
  const uint64_t left_in_page = (kAxiPageBytes - address_ % kAxiPageBytes) / kDescriptorBytes;
  request_.data.resize(std::min({batch_, waiting, ring.entries - entry, left_in_page}) *
                       kDescriptorBytes);
  request_.burst.begin(tlm::TLM_READ_COMMAND, request_.data.data(), /*timing_only=*/false);
  request_.burst.bypass_caches();
  request_.burst.add(address_, 0, static_cast<uint32_t>(request_.data.size()));
  phase_ = Phase::asking;
  phase_end_ = now + kFetchCycles;
}

void RingReader::send(Cycle now) {
  if (phase_ != Phase::asking || next_cycle() > now) return;
  memory_.send(request_, now);
  channel_.fetch = &request_;
  phase_ = Phase::waiting;
}

void RingReader::receive(Cycle now) {
  if (phase_ == Phase::asking || next_cycle() > now) return;
  if (phase_ == Phase::waiting) {
    decode_batch(now);
    phase_ = Phase::crossing;
    phase_end_ = buffer_.back().last_beat_at + 1;
    channel_.fetch = nullptr;
    return channel_.hold_until(phase_end_);
  }
  counters_.descriptor_bytes += request_.data.size();
  registers_.advance_head(core_, request_.data.size() / kDescriptorBytes);
  phase_ = Phase::idle;
}

void RingReader::decode_batch(Cycle first_beat_at) {
  const uint64_t skipped_bytes = address_ % channel_.beat_bytes;
  for (size_t offset = 0; offset < request_.data.size(); offset += kDescriptorBytes) {
    const auto descriptor = std::span(request_.data).subspan(offset).first<kDescriptorBytes>();
    const Cycle beats = ceil_div(skipped_bytes + offset + kDescriptorBytes, channel_.beat_bytes);
    buffer_.push_back({request_.ok ? decode(descriptor) : Fault::ring, first_beat_at + beats - 1});
  }
}

}  // namespace systole
