#define SC_INCLUDE_DYNAMIC_PROCESSES
#include "tests/support/protocol/scripted_link.h"

#include <gtest/gtest.h>

#include <algorithm>

namespace systole::test {

using sc_core::sc_time;
using tlm::tlm_phase;
using tlm::tlm_sync_enum;

ScriptedLink::ScriptedLink(const sc_core::sc_module_name& name, const LinkProbe* probe)
    : sc_module(name), links_(probe) {
  initiator.bind(*this);
  target.bind(*this);
  links_.connect(initiator, target);
  on_block = [](Payload& payload, sc_time&) { payload.set_response_status(tlm::TLM_OK_RESPONSE); };
  on_debug = [this](Payload& payload) {
    const size_t start = std::min<size_t>(payload.get_address(), memory.size());
    const size_t count = std::min<size_t>(payload.get_data_length(), memory.size() - start);
    if (payload.is_read()) std::copy_n(memory.begin() + start, count, payload.get_data_ptr());
    return static_cast<unsigned>(count);
  };
}

tlm_sync_enum ScriptedLink::forward(Payload& payload, tlm_phase phase, double delay_ns) {
  sc_time delay = ns(delay_ns);
  return initiator->nb_transport_fw(payload, phase, delay);
}

tlm_sync_enum ScriptedLink::backward(Payload& payload, tlm_phase phase, double delay_ns) {
  sc_time delay = ns(delay_ns);
  return target->nb_transport_bw(payload, phase, delay);
}

void ScriptedLink::block(Payload& payload, double delay_ns) {
  sc_time delay = ns(delay_ns);
  initiator->b_transport(payload, delay);
}

bool ScriptedLink::ask_dmi(uint64_t address) {
  Payload request;
  request.set_read();
  request.set_address(address);
  tlm::tlm_dmi dmi;
  return initiator->get_direct_mem_ptr(request, dmi);
}

tlm_sync_enum ScriptedLink::respond(Payload& payload, double delay_ns) {
  payload.set_response_status(tlm::TLM_OK_RESPONSE);
  return backward(payload, tlm::BEGIN_RESP, delay_ns);
}

ScriptedLink::Handler ScriptedLink::answer(tlm_sync_enum status, tlm_phase next, double more_ns) {
  return [=](Payload& payload, tlm_phase& phase, sc_time& delay) {
    if (phase == tlm::BEGIN_REQ && (status == tlm::TLM_COMPLETED || next == tlm::BEGIN_RESP)) {
      payload.set_response_status(tlm::TLM_OK_RESPONSE);
    }
    if (next != tlm::UNINITIALIZED_PHASE) phase = next;
    delay += ns(more_ns);
    return status;
  };
}

bool ScriptedLink::get_direct_mem_ptr(Payload& /*payload*/, tlm::tlm_dmi& dmi) {
  dmi.set_dmi_ptr(memory.data());
  dmi.set_end_address(memory.size() - 1);
  dmi.allow_read_write();
  return on_dmi(dmi);
}

Stage::Stage() {
  prepare(read, tlm::TLM_READ_COMMAND, 0, read_data.data(), 4);
  prepare(write, tlm::TLM_WRITE_COMMAND, 0, write_data.data(), 4);
}

std::vector<Violation> Stage::play(const std::function<void(Stage&)>& scene) {
  bool finished = false;
  sc_core::sc_spawn([&] {
    scene(*this);
    finished = true;
  });
  sc_core::sc_start();
  EXPECT_TRUE(finished);
  for (tlm::tlm_generic_payload* payload : {&read, &write}) {
    if (payload->get_ref_count() > 0) payload->release();
  }
  return watch.violations();
}

}  // namespace systole::test
