#pragma once

#include <tlm_utils/passthrough_target_socket.h>

#include <systemc>

#include "sc_models/memory/memory_target.h"
#include "sc_models/spec/counters.h"
#include "sc_models/spec/device_config.h"

namespace systole {

/// A core's local memory: the SRAM, then the accumulator space. Every transaction completes in its
/// call. Each unit has ports of its own, and paces itself.
class Sram : public sc_core::sc_module {
 public:
  /// Counts its bytes. It refuses DMI, which would bypass that.
  tlm_utils::passthrough_target_socket<Sram> dma_socket{"dma_socket"};
  /// Likewise, for the DMAs of all cores where the interconnect reaches it.
  tlm_utils::passthrough_target_socket_optional<Sram> stripe_socket{"stripe_socket"};
  /// Grants DMI.
  tlm_utils::passthrough_target_socket<MemoryContents> engine_socket{"engine_socket"};

  Sram(const sc_core::sc_module_name& name, const SramConfig& config, Counters& counters);

  /// For a testbench: takes no time, and counts as nothing.
  void peek(uint64_t address, std::span<uint8_t> bytes) const { contents_.read(address, bytes); }
  /// From now on its bytes are kept there; or if that is null, here.
  void move_contents(ByteStore* elsewhere);

 private:
  using Payload = tlm::tlm_generic_payload;

  tlm::tlm_sync_enum dma_nb_transport(Payload& payload, tlm::tlm_phase& phase,
                                      sc_core::sc_time& delay);
  void dma_b_transport(Payload& payload, sc_core::sc_time& delay);
  unsigned transport_dbg(Payload& payload) { return contents_.transport_dbg(payload); }

  MemoryContents contents_;
  Counters& counters_;
};

}  // namespace systole
