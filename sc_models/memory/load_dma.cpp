#include "sc_models/memory/load_dma.h"

#include <algorithm>
#include <utility>

#include "sc_models/spec/core_timing.h"

namespace systole {
namespace {

bool is_prefetch(const DmaBuffer& buffer) {
  const Load* load = std::get_if<Load>(&buffer.transfer);
  return load != nullptr && load->landing == Landing::l2;
}

bool is_turned(const DmaBuffer& buffer) { return buffer.steps.filling.cycles > 0; }

bool uses_memory(const DmaBuffer& buffer) { return !buffer.on_chip && buffer.burst.runs() > 0; }

uint64_t runs_of(const DmaBuffer& buffer) {
  return buffer.runs.present.size() + buffer.runs.padding.size();
}

/// How much later than a plain load it finishes. One with a longer pipeline lands alone.
Cycle detour_cycles(const DmaBuffer& buffer) {
  const Load* load = std::get_if<Load>(&buffer.transfer);
  const bool converts = load != nullptr && (load->widens() || load->adds()) && !is_prefetch(buffer);
  return (buffer.on_chip || converts ? kReadCycles + 1 : 0) + (converts ? kWidenCycles : 0);
}

}  // namespace

LoadDma::LoadDma(DmaContext& context, ReadChannel& channel)
    : context_(context),
      channel_(channel),
      stream_(context),
      converter_(context),
      runs_(uint64_t{2} * context.config.burst_bytes) {}  // A piece can have one for each nibble.

void LoadDma::start(const Load& load, Cycle now) {
  if (load.groups.rows != 0 && load.landing != Landing::l2)
    context_.counters.scale_operations += uint64_t{load.rows} * load.cols;
  stream_.push(load, now);
}

void LoadDma::advance(Cycle now) {
  if (advance_at() <= now) land(*stream_.oldest(), now);
  address_pieces();
  // Its beats hold up a later fetch even while pieces that have none land before it.
  channel_.load = stream_.oldest(uses_memory);
}

Cycle LoadDma::advance_at() const {
  const DmaBuffer* next = stream_.oldest();
  if (next == nullptr || next->answered_at == kNever) return kNever;
  const Cycle arrives_at = uses_memory(*next) ? channel_.load_at() : next->answered_at;
  const Cycle room_at = is_turned(*next) ? halves_free_at_.front() : landed_at_;
  const bool awaits_finish =
      next->begins_command && (latest_lands_alone_ || detour_cycles(*next) > 0);
  return std::max(
      {arrives_at, beats_taken_at_, room_at, awaits_finish ? stream_.latest_finish() : 0});
}

void LoadDma::address_pieces() {
  while (unaddressed_ != nullptr || stream_.can_cut()) {
    if (unaddressed_ == nullptr) {
      unaddressed_ = &stream_.cut();
      runs_.push(runs_of(*unaddressed_));
    }
    if (!runs_.knows_room()) return;
    address(*std::exchange(unaddressed_, nullptr));
  }
}

void LoadDma::address(DmaBuffer& buffer) {
  const Cycle cycles = buffer.steps.bus.bursts + buffer.runs.padding.size() + buffer.index_cycles();
  const Cycle last_step_at = runs_.room_at(buffer.first_step_at + cycles - 1);
  stream_.end_steps(last_step_at + 1);
  buffer.sendable_at = last_step_at + kRequestCycles;
  if (uses_memory(buffer)) {
    unsent_.push(&buffer);
  } else {
    buffer.answered_at = buffer.sendable_at;
  }
  if (!context_.timing_only && buffer.burst.bytes() < buffer.data.size()) {
    const auto* gather = std::get_if<Gather>(&buffer.transfer);
    std::ranges::fill(buffer.data, static_cast<uint8_t>(gather != nullptr ? gather->padding : 0));
  }
}

void LoadDma::send(Cycle now) {
  context_.memory.send(*unsent_.front(), now);
  unsent_.remove(0);
}

void LoadDma::land(DmaBuffer& buffer, Cycle now) {
  const uint64_t runs = runs_of(buffer);  // Before a look-up replaces them.
  if (!is_prefetch(buffer)) {
    if (buffer.on_chip) context_.sram.access(buffer.burst);
    if (buffer.indices > 0) {
      stream_.look_up_rows(buffer);
      stream_.move_by_debug(buffer, tlm::TLM_READ_COMMAND);
    }
    converter_.land(buffer);
    stream_.count(buffer, context_.counters.load_bytes, context_.counters.load_bus_cycles);
  }
  landed_at_ = take_steps(buffer, now);
  runs_.land(runs, now, beats_taken_at_);
  if (uses_memory(buffer)) channel_.hold_until(beats_taken_at_);
  latest_lands_alone_ = detour_cycles(buffer) > 0;
  stream_.retire(beats_taken_at_ + 1, landed_at_ - 1 + kLandCycles + detour_cycles(buffer));
}

Cycle LoadDma::take_steps(const DmaBuffer& buffer, Cycle now) {
  const PortWork& filling = buffer.steps.filling;
  const PortWork& landing = buffer.steps.moving;
  if (!is_turned(buffer)) {
    if (buffer.on_chip && !buffer.runs.padding.empty()) {
      context_.steps.take_reads(buffer.runs, now, context_.banks.reading);
      take_ports({.writes = landing.writes}, now);
    } else {
      take_ports(landing, now);
    }
    return beats_taken_at_ = now + landing.cycles;
  }
  // The columns of the piece before have the read port first.
  const TakenCycles& reading = context_.banks.reading;
  beats_taken_at_ =
      filling.reads > 0 ? reading.end_of_steps(now, filling.reads) : now + filling.cycles;
  const Cycle lands_from = std::max(beats_taken_at_ - 1 + kTurnCycles, landed_at_);
  if (filling.reads > 0) take_ports({.reads = beats_taken_at_ - now}, now);
  take_ports(landing, lands_from);
  halves_free_at_ = {halves_free_at_.back(), lands_from + landing.cycles};
  return halves_free_at_.back();
}

void LoadDma::take_ports(const PortWork& work, Cycle from) {
  context_.banks.reading.take(from, from + work.reads);
  context_.banks.reading_or_writing.take(from, from + std::max(work.reads, work.writes));
}

}  // namespace systole
