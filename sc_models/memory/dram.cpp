#include "sc_models/memory/dram.h"

#include <algorithm>
#include <utility>

#include "sc_models/spec/memory_traits.h"

namespace systole {

using sc_core::sc_time;
using sc_core::sc_time_stamp;

Dram::Dram(const sc_core::sc_module_name& name, const DeviceConfig& device)
    : sc_module(name),
      contents_{traits_of(device.memory).capacity_bytes},
      timing_(make_dram_timing(device, completions_)) {
  socket.register_nb_transport_fw(this, &Dram::nb_transport);
  socket.register_b_transport(this, &Dram::b_transport);
  socket.register_transport_dbg(this, &Dram::transport_dbg);
  contents_.serve_untimed_on(host_socket);

  SC_METHOD(update);
  sensitive << update_;
  dont_initialize();
}

DramCounters Dram::counters() {
  timing_->advance(sc_time_stamp());
  return timing_->counters();
}

tlm::tlm_sync_enum Dram::nb_transport(Payload& payload, tlm::tlm_phase& phase, sc_time& delay) {
  if (phase != tlm::BEGIN_REQ) return responder_.on_later_phase(payload, phase, delay);
  if (payload.has_mm()) payload.acquire();
  delay = accept(payload, nullptr, sc_time_stamp() + delay) - sc_time_stamp();
  phase = tlm::END_REQ;
  return tlm::TLM_UPDATED;
}

void Dram::b_transport(Payload& payload, sc_time& delay) {
  // Queues are shared, so the caller must not take its place in them ahead of time.
  wait(std::exchange(delay, sc_core::SC_ZERO_TIME));
  sc_core::sc_event finished;
  accept(payload, &finished, sc_time_stamp());
  wait(finished);
}

sc_time Dram::accept(Payload& payload, sc_core::sc_event* caller, const sc_time& arrival) {
  const DramAccess access{&payload, caller, arrivals_++};
  sc_time accepted = arrival;
  if (contents_.serve(payload) == tlm::TLM_OK_RESPONSE &&
      payload.get_command() != tlm::TLM_IGNORE_COMMAND) {
    accepted = timing_->accept(access, arrival);
  } else {
    completions_.push({arrival, access});
  }
  schedule_update();
  return accepted;
}

void Dram::update() {
  const sc_time& now = sc_time_stamp();
  timing_->advance(now);
  while (!completions_.empty() && completions_.top().time <= now) {
    const DramAccess access = completions_.top().access;
    completions_.pop();
    if (access.caller != nullptr) {
      access.caller->notify();
    } else {
      responder_.respond(*access.payload, now);
    }
  }
  schedule_update();
}

void Dram::schedule_update() {
  std::optional<sc_time> next = timing_->deadline();
  if (!completions_.empty()) {
    const sc_time& earliest = completions_.top().time;
    next = std::min(next.value_or(earliest), earliest);
  }
  if (next) update_.notify(*next - sc_time_stamp());
}

}  // namespace systole
