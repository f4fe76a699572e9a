#pragma once

#include <deque>
#include <systemc>
#include <tlm>

#include "sc_models/tlm/links.h"

namespace systole {

/// A target's side of the response phases on one link: BEGIN_RESP for one transaction at a time,
/// however the initiator chooses to end each. It releases the target's hold on each payload.
class Responder : public sc_core::sc_module {
 public:
  Responder(const sc_core::sc_module_name& name, TargetSocket& socket);

  /// Answers at time `at`, which is not in the past, or when those before have ended. It may call
  /// the initiator at once, so it is not for use within that initiator's own call.
  void respond(tlm::tlm_generic_payload& payload, const sc_core::sc_time& at);
  /// What nb_transport_fw() returns for any phase but BEGIN_REQ.
  tlm::tlm_sync_enum on_later_phase(tlm::tlm_generic_payload& payload, const tlm::tlm_phase& phase,
                                    const sc_core::sc_time& delay);

 private:
  using SC_CURRENT_USER_MODULE = Responder;

  struct Response {
    tlm::tlm_generic_payload* payload;
    sc_core::sc_time at;
  };

  void send_waiting();
  void end_response(const sc_core::sc_time& delay);

  TargetSocket& socket_;
  std::deque<Response> waiting_;
  tlm::tlm_generic_payload* responding_ = nullptr;  ///< Between BEGIN_RESP and END_RESP.
  sc_core::sc_time free_at_;                        ///< When the last END_RESP takes effect.
  sc_core::sc_event ended_;
};

}  // namespace systole
