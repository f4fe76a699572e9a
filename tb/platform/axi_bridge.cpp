#include "tb/platform/axi_bridge.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <utility>

#include "sc_models/base/arithmetic.h"
#include "sc_models/compute/array_pins.h"

namespace systole {
namespace {

/// In the lanes that a burst does not want, so that a core which uses them goes wrong.
constexpr uint8_t kUnwantedByte = 0xA5;

[[noreturn]] void refuse_burst(uint64_t address, std::string_view problem) {
  throw ArrayError(fmt::format("the RTL core's AXI burst at {:#x} {}", address, problem));
}

uint64_t response_to(const MemoryRequest& request) {
  return static_cast<uint64_t>(request.ok ? AxiResponse::okay : AxiResponse::slave_error);
}

}  // namespace

AxiBridge::AxiBridge(MemoryPins& pins, MemoryPort& memory, bool timing_only)
    : pins_(pins),
      memory_(memory),
      timing_only_(timing_only),
      bus_bytes_(static_cast<uint32_t>(pins.r_data.bytes().size())) {
  pins_.ar.ready.set(true);
  pins_.aw.ready.set(true);
  pins_.w.ready.set(true);
  pins_.b_id.set_value(AddressPins::kDataId);
}

bool AxiBridge::awaits_memory(Cycle now) const {
  return std::ranges::any_of(std::array{&fetches_, &loads_, &stores_}, [&](const Stream* stream) {
    return !stream->whole.empty() && stream->answered_at() > now;
  });
}

bool AxiBridge::observe() {
  const bool reads = pins_.ar.is_taken();
  if (reads) {
    Stream& stream = pins_.ar.id.value() == AddressPins::kFetchId ? fetches_ : loads_;
    const AxiBurst burst = read_burst(pins_.ar);
    add_burst(stream, burst);
    if (burst.user.ends_piece) close_piece(stream, tlm::TLM_READ_COMMAND);
  }

  if (pins_.aw.is_taken()) write_bursts_.push_back(read_burst(pins_.aw));
  if (pins_.w.is_taken()) {
    const std::span data = pins_.w_data.bytes();
    const std::span strobes = pins_.w_strobes.bytes();
    write_beats_.push_back(
        {{data.begin(), data.end()}, {strobes.begin(), strobes.end()}, pins_.w_last.is_high()});
  }
  join_writes();

  if (pins_.r.is_taken() &&
      ++read_beat_ == reading_->whole.front()->bursts[reading_->burst].beats) {
    read_beat_ = 0;
    if (finish_burst(*reading_)) reading_ = nullptr;
  }
  if (pins_.b.is_taken()) finish_burst(stores_);
  return reads || pins_.w.is_taken() || pins_.r.is_taken() || pins_.b.is_taken();
}

AxiBridge::AxiBurst AxiBridge::read_burst(const AddressPins& pins) const {
  constexpr uint64_t kIncrementing = 1;
  const AxiBurst burst{pins.address.value(), static_cast<uint32_t>(pins.length.value() + 1),
                       1U << pins.size.value(), AxiUser(pins.user.value())};
  if (pins.burst.value() != kIncrementing || burst.beat_bytes > bus_bytes_)
    refuse_burst(burst.address, "is not INCR, or is wider than the bus");
  const uint64_t beats =
      burst.user.caching == AxiUser::Caching::prefetch || burst.user.bytes == 0
          ? 1
          : ceil_div(burst.address % burst.beat_bytes + burst.user.bytes, burst.beat_bytes);
  if (burst.beats != beats) {
    refuse_burst(burst.address, fmt::format("has {} beats for the {} bytes that its AxUSER wants",
                                            burst.beats, burst.user.bytes));
  }
  return burst;
}

AxiBridge::Lanes AxiBridge::lanes_of(const AxiBurst& burst, uint32_t beat) const {
  const auto skipped = static_cast<uint32_t>(burst.address % burst.beat_bytes);
  const uint32_t from = beat == 0 ? 0 : beat * burst.beat_bytes - skipped;
  const uint32_t to = std::min((beat + 1) * burst.beat_bytes - skipped, burst.user.bytes);
  return {static_cast<uint32_t>((burst.address + from) % bus_bytes_), to - from,
          burst.offset + from};
}

AxiBridge::Piece& AxiBridge::add_burst(Stream& stream, AxiBurst burst) {
  if (stream.open == nullptr) {
    stream.open = &pieces_.take();
    stream.open->bursts.clear();
    stream.open->data.clear();
  }
  Piece& piece = *stream.open;
  burst.offset = static_cast<uint32_t>(piece.data.size());
  piece.data.resize(piece.data.size() + burst.user.bytes);
  piece.bursts.push_back(burst);
  return piece;
}

void AxiBridge::close_piece(Stream& stream, tlm::tlm_command command) {
  Piece& piece = *stream.whole.emplace_back(std::exchange(stream.open, nullptr));
  const AxiUser::Caching caching = piece.bursts.back().user.caching;
  const bool prefetches = caching == AxiUser::Caching::prefetch;
  piece.burst.begin(command, piece.data.data(),
                    prefetches || (timing_only_ && &stream != &fetches_));
  if (prefetches) piece.burst.set_caching(Caching::prefetch);
  if (caching == AxiUser::Caching::scratch) piece.burst.set_caching(Caching::scratch);
  if (caching == AxiUser::Caching::bypass) piece.burst.bypass_caches();
  for (const AxiBurst& burst : piece.bursts) {
    // One with no bytes stands for a row whose index is outside its table.
    if (burst.user.bytes > 0) piece.burst.add(burst.address, burst.offset, burst.user.bytes);
  }
}

void AxiBridge::join_writes() {
  while (!write_bursts_.empty() && write_beats_.size() >= write_bursts_.front().beats) {
    const AxiBurst burst = write_bursts_.front();
    write_bursts_.pop_front();
    Piece& piece = add_burst(stores_, burst);
    for (uint32_t beat = 0; beat < burst.beats; ++beat) take_write_beat(piece, beat);
    if (burst.user.ends_piece) close_piece(stores_, tlm::TLM_WRITE_COMMAND);
  }
}

void AxiBridge::take_write_beat(Piece& piece, uint32_t beat) {
  const AxiBurst& burst = piece.bursts.back();
  const WriteBeat& taken = write_beats_.front();
  const Lanes lanes = lanes_of(burst, beat);
  if (taken.is_last != (beat + 1 == burst.beats))
    refuse_burst(burst.address, "has WLAST on another beat than its last");
  for (uint32_t lane = 0; lane < bus_bytes_; ++lane) {
    const bool is_written = (taken.strobes[lane / 8] >> lane % 8 & 1) != 0;
    if (is_written != (lane - lanes.first < lanes.count))
      refuse_burst(burst.address, "has strobes for other bytes than its AxUSER wants");
  }
  std::copy_n(&taken.data[lanes.first], lanes.count, piece.data.begin() + lanes.offset);
  write_beats_.pop_front();
}

bool AxiBridge::finish_burst(Stream& stream) {
  Piece& piece = *stream.whole.front();
  if (++stream.burst < piece.bursts.size()) return false;
  stream.burst = 0;
  stream.whole.pop_front();
  --stream.sent;
  pieces_.give_back(piece);
  return true;
}

void AxiBridge::drive(Cycle now) {
  send(now);
  drive_read_data(now);
  const bool responds = stores_.answered_at() <= now;
  pins_.b.valid.set(responds);
  if (responds) pins_.b_response.set_value(response_to(*stores_.whole.front()));
}

void AxiBridge::send(Cycle now) {
  if (memory_.free_at() > now) return;
  const bool stores = stores_.has_unsent() && (stores_turn_ || !loads_.has_unsent());
  Stream& data = stores ? stores_ : loads_;
  Stream& stream = fetches_.has_unsent() ? fetches_ : data;
  if (!stream.has_unsent()) return;
  if (&stream == &data) stores_turn_ = !stores;
  memory_.send(*stream.whole[stream.sent++], now);
}

void AxiBridge::drive_read_data(Cycle now) {
  if (reading_ == nullptr) {
    Stream& first = fetches_.answered_at() <= loads_.answered_at() ? fetches_ : loads_;
    if (first.answered_at() <= now) reading_ = &first;
  }
  pins_.r.valid.set(reading_ != nullptr);
  if (reading_ == nullptr) return;

  const Piece& piece = *reading_->whole.front();
  const AxiBurst& burst = piece.bursts[reading_->burst];
  const Lanes lanes = lanes_of(burst, read_beat_);
  const std::span data = pins_.r_data.bytes();
  std::ranges::fill(data, kUnwantedByte);
  std::copy_n(piece.data.begin() + lanes.offset, lanes.count, &data[lanes.first]);
  pins_.r_id.set_value(reading_ == &fetches_ ? AddressPins::kFetchId : AddressPins::kDataId);
  pins_.r_response.set_value(response_to(piece));
  pins_.r_last.set(read_beat_ + 1 == burst.beats);
}

}  // namespace systole
