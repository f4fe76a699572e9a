#include "sc_models/memory/store_dma.h"

#include <algorithm>
#include <utility>

#include "sc_models/numerics/packing.h"
#include "sc_models/spec/core_timing.h"

namespace systole {

void StoreDma::start(const Store& store, Cycle now) {
  const uint64_t scales = (store.scale_cols ? 1U : 0U) + (store.row_run != 0 ? 1U : 0U);
  context_.counters.scale_operations += scales * store.rows * store.cols;
  stream_.push(store, now);
}

void StoreDma::advance(Cycle now) {
  while (true) {
    DmaBuffer* oldest = stream_.oldest();
    const DmaBuffer* on_chip = next_unsent(true);
    if (oldest != nullptr && oldest->answered_at <= now) {
      retire(*oldest);
    } else if (on_chip != nullptr && on_chip->sendable_at <= now) {
      context_.sram.access(unsent_.front()->burst);
      unsent_.front()->answered_at = on_chip->sendable_at;
      unsent_.remove(0);
    } else if (stepping_ == nullptr && stream_.can_cut()) {
      stepping_ = &stream_.cut();
      read_values(*stepping_);
    } else if (const Cycle end = end_of_steps(); end <= now) {
      stream_.end_steps(end);
      stepping_->sendable_at = end - 1 + kSendCycles;
      unsent_.push(std::exchange(stepping_, nullptr));
    } else {
      break;
    }
  }
  context_.banks.forget_before(stepping_ == nullptr ? now
                                                    : std::min(now, stepping_->first_step_at));
}

Cycle StoreDma::advance_at() const {
  const DmaBuffer* oldest = stream_.oldest();
  if (oldest == nullptr) return kNever;
  const DmaBuffer* on_chip = next_unsent(true);
  return std::min({oldest->answered_at, on_chip != nullptr ? on_chip->sendable_at : kNever,
                   stepping_ != nullptr ? end_of_steps() - 1 + kSendCycles : kNever});
}

Cycle StoreDma::send_at() const {
  const DmaBuffer* next = next_unsent(false);
  return next != nullptr ? next->sendable_at : kNever;
}

void StoreDma::send(Cycle now) {
  DmaBuffer& buffer = *unsent_.front();
  unsent_.remove(0);
  if (buffer.indices > 0) {
    stream_.look_up_rows(buffer);
  } else {
    plain_sent_.push(&buffer);
  }
  context_.memory.send(buffer, now);
}

void StoreDma::read_values(DmaBuffer& buffer) {
  const Store& store = std::get<Store>(buffer.transfer);
  if (store.raw) {
    const LocalBlock bytes{store.sums, store.cols, store.local_element_bits()};
    return context_.sram.read(bytes.locate(buffer.piece), buffer.data.data());
  }
  finisher_.read(store, buffer.piece, context_.sram);
  if (context_.timing_only) return;
  buffer.clipped = finisher_.finish(store, buffer.piece, buffer.data.data());
  if (!is_packed(store.output_dtype)) return;
  for (const ElementRun& run : buffer.runs.present)
    pack_nibbles(&buffer.data[run.at], run.count, &buffer.data[run.at]);
}

Cycle StoreDma::end_of_steps() const {
  if (stepping_ == nullptr) return kNever;
  const BankPorts& banks = context_.banks;
  const TakenCycles& taken = stepping_->on_chip ? banks.reading_or_writing : banks.reading;
  return taken.end_of_steps(stepping_->first_step_at,
                            stepping_->steps.moving.cycles + stepping_->index_cycles());
}

const DmaBuffer* StoreDma::next_unsent(bool on_chip) const {
  return !unsent_.empty() && unsent_.front()->on_chip == on_chip ? unsent_.front() : nullptr;
}

void StoreDma::retire(DmaBuffer& buffer) {
  if (buffer.indices > 0) {
    stream_.move_by_debug(buffer, tlm::TLM_WRITE_COMMAND);
    // Later pieces may be there already, and theirs are the bytes that must stay.
    for (uint32_t place = 0; place < plain_sent_.size(); ++place)
      stream_.move_by_debug(*plain_sent_[place], tlm::TLM_WRITE_COMMAND);
  } else if (!buffer.on_chip) {
    plain_sent_.remove(0);
  }
  stream_.count(buffer, context_.counters.store_bytes, context_.counters.store_bus_cycles);
  const uint64_t responses = buffer.on_chip ? 1 : buffer.steps.bus.bursts;
  responded_at_ = std::max(responded_at_, buffer.answered_at) + responses;
  stream_.retire(responded_at_, responded_at_ - 1 + kRetireCycles);
}

}  // namespace systole
