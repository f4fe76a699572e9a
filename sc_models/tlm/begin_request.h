#pragma once

#include "sc_models/tlm/links.h"

namespace systole {

/// How far a target took a transaction within the call that began it.
enum class Reached : uint8_t { nothing, end_of_request, end_of_response };

/// Sends BEGIN_REQ, and ends a response that comes on the return path. `delay` then tells when
/// that point was reached; the rest comes on the backward path.
inline Reached begin_request(InitiatorSocket& socket, tlm::tlm_generic_payload& payload,
                             sc_core::sc_time& delay) {
  auto& target = socket.get_base_port();
  tlm::tlm_phase phase = tlm::BEGIN_REQ;
  const tlm::tlm_sync_enum status = target->nb_transport_fw(payload, phase, delay);
  if (status == tlm::TLM_ACCEPTED) return Reached::nothing;
  if (status == tlm::TLM_COMPLETED) return Reached::end_of_response;
  if (phase == tlm::END_REQ) return Reached::end_of_request;
  phase = tlm::END_RESP;
  sc_core::sc_time end_delay = delay;
  target->nb_transport_fw(payload, phase, end_delay);
  return Reached::end_of_response;
}

}  // namespace systole
