#pragma once

#include <tlm_utils/simple_initiator_socket.h>
#include <tlm_utils/simple_target_socket.h>

#include <optional>
#include <systemc>
#include <utility>

#include "sc_models/spec/device_config.h"
#include "sc_models/tlm/clock.h"

namespace systole {

/// The PCIe-like link that copies cross between the host and device memory. It is loosely timed:
/// a transfer adds the link's latency, and its bytes at the link's bandwidth, to the caller's
/// delay. The pieces of a long copy are pipelined, and only the first pays the latency.
class HostLink : public sc_core::sc_module {
 public:
  /// Blocking and non-blocking transport are timed, and debug transport is not.
  tlm_utils::simple_target_socket<HostLink> socket{"socket"};
  tlm_utils::simple_initiator_socket<HostLink> memory{"memory"};

  HostLink(const sc_core::sc_module_name& name, const HostConfig& config);

 private:
  void b_transport(tlm::tlm_generic_payload& payload, sc_core::sc_time& delay);
  unsigned transport_dbg(tlm::tlm_generic_payload& payload) {
    return memory->transport_dbg(payload);
  }

  Clock byte_clock_;  ///< A cycle for each byte.
  sc_core::sc_time latency_;
  /// The command and address that would go on from the last transfer, if that was a whole piece.
  std::optional<std::pair<tlm::tlm_command, uint64_t>> next_piece_;
};

}  // namespace systole
