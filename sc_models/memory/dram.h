#pragma once

#include <tlm_utils/simple_target_socket.h>

#include <cstdint>
#include <memory>
#include <systemc>
#include <tlm>

#include "sc_models/memory/dram_timing.h"
#include "sc_models/memory/memory_target.h"
#include "sc_models/spec/device_config.h"
#include "sc_models/tlm/responder.h"

namespace systole {

/// The device's main memory, of the kind that `memory.kind` names. Data moves in the call that
/// brings the request, so accesses take effect in request order, whichever finishes first.
class Dram : public sc_core::sc_module {
 public:
  /// Approximately timed base protocol; also blocking and debug transport. END_REQ comes on the
  /// return path, its delay reaching to when the request is accepted. Responses may be reordered.
  /// It refuses DMI, which would bypass the queues and the counters.
  tlm_utils::simple_target_socket<Dram> socket{"socket"};
  /// Untimed and uncounted, for the host's copies: every kind of transport, and DMI.
  tlm_utils::simple_target_socket_optional<MemoryContents> host_socket{"host_socket"};

  Dram(const sc_core::sc_module_name& name, const DeviceConfig& device);

  /// Commands issued before now, or before the latest END_REQ takes effect if that is later.
  DramCounters counters();
  void record_on(Timeline* timeline) { timing_->timeline = timeline; }

 private:
  using SC_CURRENT_USER_MODULE = Dram;
  using Payload = tlm::tlm_generic_payload;

  tlm::tlm_sync_enum nb_transport(Payload& payload, tlm::tlm_phase& phase, sc_core::sc_time& delay);
  void b_transport(Payload& payload, sc_core::sc_time& delay);
  unsigned transport_dbg(Payload& payload) { return contents_.transport_dbg(payload); }

  /// Serves a request and returns when it is accepted.
  sc_core::sc_time accept(Payload& payload, sc_core::sc_event* caller,
                          const sc_core::sc_time& arrival);
  void update();
  void schedule_update();

  MemoryContents contents_;
  DramCompletions completions_;
  std::unique_ptr<DramTiming> timing_;
  uint64_t arrivals_ = 0;
  Responder responder_{"responder", socket};
  sc_core::sc_event update_;
};

}  // namespace systole
