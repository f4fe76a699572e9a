#pragma once

#include <tlm_utils/simple_initiator_socket.h>

#include <deque>
#include <span>
#include <systemc>
#include <vector>

#include "sc_models/spec/counters.h"
#include "sc_models/tlm/burst.h"
#include "sc_models/tlm/scheduler.h"

namespace systole {

struct MemoryRequest;
using Answers = std::deque<MemoryRequest*>;

/// A burst on its way to the memory and back.
struct MemoryRequest {
  Burst burst;
  std::vector<uint8_t> data;
  Cycle answered_at = kNever;  ///< The first cycle in which the answer may be used.
  bool ok = true;
  bool is_volatile = false;    ///< Not even a later read of its bytes may overtake it.
  Answers* answers = nullptr;  ///< If set, it is put here as `answered_at` becomes known.
};

/// A unit's way to the memory: the initiator's side of the approximately timed base protocol.
/// It takes one burst a cycle, and any number may be in flight. The protocol keeps no order among
/// those, so a burst waits here while one that it must follow has yet to take effect.
class MemoryPort : public sc_core::sc_module {
 public:
  tlm_utils::simple_initiator_socket<MemoryPort> socket{"socket"};

  /// A burst of up to `short_bytes` does not end its cycle: the next may go once it is accepted.
  MemoryPort(const sc_core::sc_module_name& name, Alarm& alarm, Counters& counters,
             uint32_t short_bytes = 0);

  /// Call first in each cycle that is simulated.
  void begin_cycle(Cycle now);
  /// Brings the counters up to the start of cycle `now`; begin_cycle() does so too.
  void count_cycles(Cycle now);
  /// The next cycle in which begin_cycle() has work.
  Cycle next_cycle() const;

  /// The first cycle in which send() may be called; kNever while the target holds the bus, or a
  /// burst waits.
  Cycle free_at() const { return held_ != nullptr ? kNever : free_at_; }
  /// `request` must stay where it is until it has been answered.
  void send(MemoryRequest& request, Cycle now);
  /// Moves bytes by debug transport, in no time. False unless the target took them all.
  bool debug(tlm::tlm_command command, uint64_t address, std::span<uint8_t> bytes);

 private:
  struct Payload : tlm::tlm_generic_payload {
    MemoryRequest* request = nullptr;
    size_t run = 0;
  };
  /// A burst that has waited, or whose target ignored the extension and gets one run at a time.
  struct Remainder {
    MemoryRequest* request;
    size_t run;
    Cycle from;
  };

  static void answer(MemoryRequest& request, Cycle at);
  /// Counts it as in flight and returns true, unless it has to wait.
  bool admit(MemoryRequest& request);
  void transmit(MemoryRequest& request, size_t run);
  tlm::tlm_sync_enum nb_transport_bw(tlm::tlm_generic_payload& payload, tlm::tlm_phase& phase,
                                     sc_core::sc_time& delay);
  void on_response(Payload& payload, const sc_core::sc_time& delay);

  Alarm& alarm_;
  Counters& counters_;
  PayloadPool<Payload> pool_;
  tlm::tlm_generic_payload debug_payload_;
  std::deque<Remainder> remainders_;
  std::vector<MemoryRequest*> in_flight_;  ///< But for those that are known to have taken effect.
  MemoryRequest* held_ = nullptr;
  const tlm::tlm_generic_payload* unaccepted_ = nullptr;
  uint32_t short_bytes_;
  sc_core::sc_time accepted_at_;
  Cycle free_at_ = 0;
  Cycle counted_until_ = 0;
};

}  // namespace systole
