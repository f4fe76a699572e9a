#pragma once

#include <tlm_utils/passthrough_target_socket.h>

#include <deque>
#include <map>
#include <systemc>
#include <vector>

#include "sc_models/base/pool.h"
#include "sc_models/memory/bandwidth.h"
#include "sc_models/memory/l2_tags.h"
#include "sc_models/memory/sparse_store.h"
#include "sc_models/tlm/memory_port.h"
#include "sc_models/tlm/responder.h"

namespace systole {

/// A transaction in the L2.
struct L2Access {
  tlm::tlm_generic_payload* payload = nullptr;
  sc_core::sc_event* caller = nullptr;  ///< What a blocked b_transport waits for.
  Cycle arrival = 0;
  Cycle ready_at = 0;    ///< As far as is known.
  uint32_t awaited = 0;  ///< Transfers.
};

/// A burst between the L2 and the memory: a fill of missing lines, or an access passed on.
struct L2Transfer : MemoryRequest {
  struct Copy {
    uint32_t from;  ///< In `data`.
    uint32_t bytes;
    uint8_t* to;
  };
  struct Patch {
    uint32_t at;  ///< In `data`.
    std::vector<uint8_t> bytes;
  };

  Cycle from = 0;
  std::vector<uint64_t> lines;  ///< Of a fill.
  std::vector<Copy> copies;     ///< What reads want of them.
  std::vector<Patch> patches;   ///< What debug transport has written to them meanwhile.
  std::vector<L2Access*> waiting;
};

/// The memory-side cache. Reads that miss fetch whole lines, and reads of a line that is on its way
/// wait for that fill. Writes go through to the memory, and leave the lines that they cover.
class L2 : public sc_core::sc_module {
 public:
  /// Approximately timed, blocking and debug transport. Every request is accepted as it arrives.
  tlm_utils::passthrough_target_socket<L2> socket{"socket"};
  tlm::tlm_initiator_socket<> memory{"memory"};

  L2(const sc_core::sc_module_name& name, const DeviceConfig& device, bool timing_only,
     Scheduler& scheduler, Counters& counters);

  /// Forgets every line, for when the memory may have been written from elsewhere.
  void invalidate() { tags_.clear(); }

 private:
  using Payload = tlm::tlm_generic_payload;

  /// The bytes of a transaction that lie in one line.
  struct Part {
    L2Tags::Set set;
    uint32_t offset;
    std::span<uint8_t> data;
  };

  tlm::tlm_sync_enum nb_transport(Payload& payload, tlm::tlm_phase& phase, sc_core::sc_time& delay);
  void b_transport(Payload& payload, sc_core::sc_time& delay);
  unsigned transport_dbg(Payload& payload);

  void accept(Payload& payload, sc_core::sc_event* caller, const sc_core::sc_time& delay);
  void add_parts(uint64_t address, std::span<uint8_t> data);
  /// Cuts the access into `parts_`, and gives each its time in its slice.
  void look_up(L2Access& access);
  void read(L2Access& access);
  void write(L2Access& access);
  void update(L2Tags::Entry& entry, const Part& part);
  void pass_on(L2Access& access);
  L2Transfer& queue_transfer(const L2Access& access);
  uint64_t address_of(const L2Tags::Entry& entry) const {
    return uint64_t{entry.slot} << line_shift_;
  }

  void tick(Cycle now);
  void send(L2Transfer& transfer, Cycle now);
  void finish(L2Transfer& transfer);
  /// Returns when it will be answered.
  Cycle finish(L2Access& access);
  void respond(L2Access& access);

  uint32_t line_bytes_;
  uint32_t line_shift_;
  Cycle latency_cycles_;
  bool timing_only_;
  Counters& counters_;
  Alarm alarm_;
  MemoryPort port_;
  Responder responder_{"responder", socket};
  L2Tags tags_;
  SparseStore store_;
  std::vector<Bandwidth> slices_;
  std::vector<Part> parts_;
  Pool<L2Access> accesses_;
  Pool<L2Transfer> transfers_;
  std::deque<L2Transfer*> unsent_;
  Answers answered_;
  std::multimap<Cycle, L2Access*> responses_;
};

}  // namespace systole
