#include "sc_models/tlm/responder.h"

#include <algorithm>
#include <utility>

namespace systole {

using sc_core::sc_time;
using sc_core::sc_time_stamp;

Responder::Responder(const sc_core::sc_module_name& name, TargetSocket& socket)
    : sc_module(name), socket_(socket) {
  SC_METHOD(send_waiting);
  sensitive << ended_;
  dont_initialize();
}

void Responder::respond(tlm::tlm_generic_payload& payload, const sc_time& at) {
  waiting_.push_back({&payload, at});
  send_waiting();
}

tlm::tlm_sync_enum Responder::on_later_phase(tlm::tlm_generic_payload& payload,
                                             const tlm::tlm_phase& phase, const sc_time& delay) {
  if (phase != tlm::END_RESP) return tlm::TLM_ACCEPTED;  // An ignorable phase.
  if (&payload != responding_) {
    SC_REPORT_ERROR(name(), "END_RESP without a BEGIN_RESP");
    return tlm::TLM_ACCEPTED;  // The platform's report handler need not throw.
  }
  end_response(delay);
  if (!waiting_.empty()) ended_.notify(delay);
  return tlm::TLM_COMPLETED;
}

void Responder::send_waiting() {
  while (!waiting_.empty() && responding_ == nullptr) {
    const auto [payload, at] = waiting_.front();
    waiting_.pop_front();
    responding_ = payload;
    tlm::tlm_phase phase = tlm::BEGIN_RESP;
    sc_time delay = std::max({at, free_at_, sc_time_stamp()}) - sc_time_stamp();
    if (socket_.get_base_port()->nb_transport_bw(*payload, phase, delay) != tlm::TLM_ACCEPTED) {
      end_response(delay);
    }
  }
}

void Responder::end_response(const sc_time& delay) {
  free_at_ = sc_time_stamp() + delay;
  tlm::tlm_generic_payload* payload = std::exchange(responding_, nullptr);
  if (payload->has_mm()) payload->release();
}

}  // namespace systole
