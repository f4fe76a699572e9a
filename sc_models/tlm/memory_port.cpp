#include "sc_models/tlm/memory_port.h"

#include <algorithm>

#include "sc_models/tlm/begin_request.h"

namespace systole {

using sc_core::sc_time;

MemoryPort::MemoryPort(const sc_core::sc_module_name& name, Alarm& alarm, Counters& counters,
                       uint32_t short_bytes)
    : sc_module(name), alarm_(alarm), counters_(counters), short_bytes_(short_bytes) {
  socket.register_nb_transport_bw(this, &MemoryPort::nb_transport_bw);
}

void MemoryPort::count_cycles(Cycle now) {
  const Cycle busy_until = std::min(now, free_at_);
  if (busy_until > counted_until_) counters_.memory_busy_cycles += busy_until - counted_until_;
  counted_until_ = now;
}

void MemoryPort::begin_cycle(Cycle now) {
  count_cycles(now);
  if (next_cycle() <= now) {
    const Remainder remainder = remainders_.front();
    remainders_.pop_front();
    transmit(*remainder.request, remainder.run);
  }
}

Cycle MemoryPort::next_cycle() const {
  return remainders_.empty() ? kNever : std::max(remainders_.front().from, free_at_);
}

void MemoryPort::send(MemoryRequest& request, Cycle now) {
  request.ok = true;
  if (request.burst.runs() == 0) {  // All padding.
    free_at_ = now + 1;
    return answer(request, free_at_);
  }
  request.answered_at = kNever;
  if (admit(request)) transmit(request, 0);
}

bool MemoryPort::debug(tlm::tlm_command command, uint64_t address, std::span<uint8_t> bytes) {
  prepare(debug_payload_, command, address, bytes.data(), static_cast<uint32_t>(bytes.size()));
  return socket->transport_dbg(debug_payload_) == bytes.size();
}

bool MemoryPort::admit(MemoryRequest& request) {
  std::erase_if(in_flight_, [](const MemoryRequest* earlier) { return earlier->burst.served(); });
  const bool waits = std::ranges::any_of(in_flight_, [&](MemoryRequest* earlier) {
    return (earlier->is_volatile || earlier->burst.writes() || request.burst.writes()) &&
           earlier->burst.overlaps(request.burst);
  });
  held_ = waits ? &request : nullptr;
  if (!waits) in_flight_.push_back(&request);
  return !waits;
}

void MemoryPort::answer(MemoryRequest& request, Cycle at) {
  request.answered_at = at;
  if (request.answers != nullptr) request.answers->push_back(&request);
}

void MemoryPort::transmit(MemoryRequest& request, size_t run) {
  Payload& payload = pool_.acquire();
  payload.request = &request;
  payload.run = run;
  request.burst.describe(payload, run);
  unaccepted_ = &payload;
  free_at_ = kNever;

  const sc_time& now = sc_core::sc_time_stamp();
  sc_time delay = std::max(accepted_at_, now) - now;
  const Reached reached = begin_request(socket, payload, delay);
  if (reached == Reached::nothing) return;
  unaccepted_ = nullptr;
  accepted_at_ = now + delay;
  free_at_ = alarm_.cycle_after(delay) - (request.burst.bytes() <= short_bytes_ ? 1 : 0);
  if (reached == Reached::end_of_response) on_response(payload, delay);
}

tlm::tlm_sync_enum MemoryPort::nb_transport_bw(tlm::tlm_generic_payload& payload,
                                               tlm::tlm_phase& phase, sc_time& delay) {
  if (phase != tlm::END_REQ && phase != tlm::BEGIN_RESP) return tlm::TLM_ACCEPTED;  // Ignorable.
  if (&payload == unaccepted_) {  // BEGIN_RESP implies END_REQ.
    unaccepted_ = nullptr;
    free_at_ = alarm_.wake_after(delay);
  }
  if (phase == tlm::END_REQ) return tlm::TLM_ACCEPTED;
  on_response(static_cast<Payload&>(payload), delay);
  return tlm::TLM_COMPLETED;
}

void MemoryPort::on_response(Payload& payload, const sc_time& delay) {
  MemoryRequest& request = *payload.request;
  const Cycle cycle = alarm_.wake_after(delay);
  request.ok = payload.is_response_ok();
  if (request.ok && !request.burst.served() && payload.run + 1 < request.burst.runs()) {
    remainders_.push_back({&request, payload.run + 1, cycle});
  } else {
    answer(request, cycle);
    std::erase(in_flight_, &request);
    MemoryRequest* held = held_;
    if (held != nullptr && admit(*held)) remainders_.push_back({held, 0, cycle});
  }
  payload.release();
}

}  // namespace systole
