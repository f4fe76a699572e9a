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
  /// For the core's own DMAs, which count what their steps take. It refuses DMI.
  tlm_utils::passthrough_target_socket<Sram> dma_socket{"dma_socket"};
  /// For the DMAs of all cores, where the interconnect reaches it. It counts their bytes, and
  /// refuses DMI, which would bypass that.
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

  void serve(Payload& payload, sc_core::sc_time& /*delay*/) { contents_.serve(payload); }
  void serve_and_count(Payload& payload, sc_core::sc_time& delay);
  template <auto Serve>
  tlm::tlm_sync_enum nb_transport(Payload& payload, tlm::tlm_phase& /*phase*/,
                                  sc_core::sc_time& delay) {
    (this->*Serve)(payload, delay);
    return tlm::TLM_COMPLETED;
  }
  unsigned transport_dbg(Payload& payload) { return contents_.transport_dbg(payload); }

  MemoryContents contents_;
  Counters& counters_;
};

}  // namespace systole
