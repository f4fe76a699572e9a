#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <systemc>
#include <tlm>
#include <vector>

#include "sc_models/tlm/burst.h"
#include "tb/platform/simulation_context.h"
#include "tests/support/protocol/watch.h"

namespace systole::test {

inline sc_core::sc_time ns(double count) { return {count, sc_core::SC_NS}; }

/// Both ends of a checked link, for a test to play. They keep to the protocol until it replaces a
/// handler; the target is then a memory of eight bytes that answers in the call.
struct ScriptedLink : sc_core::sc_module, tlm::tlm_fw_transport_if<>, tlm::tlm_bw_transport_if<> {
  using Payload = tlm::tlm_generic_payload;
  using Handler = std::function<tlm::tlm_sync_enum(Payload&, tlm::tlm_phase&, sc_core::sc_time&)>;

  ScriptedLink(const sc_core::sc_module_name& name, const LinkProbe* probe);

  /// The initiator's calls and the target's.
  tlm::tlm_sync_enum forward(Payload& payload, tlm::tlm_phase phase, double delay_ns = 0);
  tlm::tlm_sync_enum backward(Payload& payload, tlm::tlm_phase phase, double delay_ns = 0);
  void block(Payload& payload, double delay_ns = 0);
  bool ask_dmi(uint64_t address);
  /// Sets TLM_OK_RESPONSE and sends BEGIN_RESP.
  tlm::tlm_sync_enum respond(Payload& payload, double delay_ns = 0);

  /// A handler that returns `status`, with this phase, after adding to the delay. It sets
  /// TLM_OK_RESPONSE if that makes it the response.
  static Handler answer(tlm::tlm_sync_enum status, tlm::tlm_phase next = {}, double more_ns = 0);

  tlm::tlm_initiator_socket<> initiator{"initiator"};
  tlm::tlm_target_socket<> target{"target"};
  std::array<uint8_t, 8> memory = {10, 11, 12, 13, 14, 15, 16, 17};

  Handler on_forward = answer(tlm::TLM_COMPLETED);
  Handler on_backward = answer(tlm::TLM_ACCEPTED);
  std::function<void(Payload&, sc_core::sc_time&)> on_block;
  std::function<unsigned(Payload&)> on_debug;
  /// May spoil a grant of the whole memory, or refuse it.
  std::function<bool(tlm::tlm_dmi&)> on_dmi = [](tlm::tlm_dmi&) { return true; };
  std::function<void()> on_invalidation = [] {};

 private:
  tlm::tlm_sync_enum nb_transport_fw(Payload& payload, tlm::tlm_phase& phase,
                                     sc_core::sc_time& delay) override {
    return on_forward(payload, phase, delay);
  }
  tlm::tlm_sync_enum nb_transport_bw(Payload& payload, tlm::tlm_phase& phase,
                                     sc_core::sc_time& delay) override {
    return on_backward(payload, phase, delay);
  }
  void b_transport(Payload& payload, sc_core::sc_time& delay) override { on_block(payload, delay); }
  unsigned transport_dbg(Payload& payload) override { return on_debug(payload); }
  bool get_direct_mem_ptr(Payload& payload, tlm::tlm_dmi& dmi) override;
  void invalidate_direct_mem_ptr(sc_dt::uint64 /*start*/, sc_dt::uint64 /*end*/) override {
    on_invalidation();
  }

  Links links_;
};

/// A kernel with two checked links, and two payloads that the initiator holds: a read and a write
/// of four bytes. A router is played by passing a payload from `link` on to `next`.
struct Stage {
  Stage();

  /// Plays the scene in a thread, lets go of the payloads, and returns the violations.
  std::vector<Violation> play(const std::function<void(Stage&)>& scene);

  ProtocolWatch watch;
  SimulationContext context;
  ScriptedLink link{"link", watch.probe()};
  ScriptedLink next{"next", watch.probe()};
  std::array<uint8_t, 4> read_data = {};
  std::array<uint8_t, 4> write_data = {1, 2, 3, 4};
  std::array<uint8_t, 2> enables = {TLM_BYTE_ENABLED, TLM_BYTE_DISABLED};
  Burst burst;
  PayloadPool<> pool;
  tlm::tlm_generic_payload& read = pool.acquire();
  tlm::tlm_generic_payload& write = pool.acquire();
};

}  // namespace systole::test
