#include "sc_models/device/host_link.h"

#include "sc_models/tlm/burst.h"

namespace systole {

HostLink::HostLink(const sc_core::sc_module_name& name, const HostConfig& config)
    : sc_module(name),
      byte_clock_(config.link_gbps * 1e3),
      latency_(config.link_latency_us, sc_core::SC_US) {
  socket.register_b_transport(this, &HostLink::b_transport);
  socket.register_transport_dbg(this, &HostLink::transport_dbg);
}

void HostLink::b_transport(tlm::tlm_generic_payload& payload, sc_core::sc_time& delay) {
  const uint64_t bytes = bytes_in(payload);
  const uint64_t address = payload.get_address();
  if (next_piece_ != std::pair(payload.get_command(), address)) delay += latency_;
  delay += byte_clock_.edge(bytes);
  next_piece_.reset();
  if (bytes == kStagingBytes) next_piece_.emplace(payload.get_command(), address + bytes);

  memory->b_transport(payload, delay);
  payload.set_dmi_allowed(false);
}

}  // namespace systole
