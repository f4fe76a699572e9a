#pragma once

#include <tlm_utils/simple_initiator_socket.h>

#include <cstdint>
#include <functional>
#include <systemc>
#include <tlm>

#include "sc_models/memory/dram.h"
#include "sc_models/memory/sram.h"
#include "tb/platform/simulation_context.h"
#include "tests/sc_models/memory/payloads.h"
#include "tests/support/protocol/watch.h"

namespace systole::test {

enum class Transport : uint8_t { blocking, non_blocking };

/// An initiator of one transaction at a time, for use from a thread.
class Caller : public sc_core::sc_module, tlm::tlm_mm_interface {
 public:
  tlm_utils::simple_initiator_socket<Caller> socket{"socket"};

  explicit Caller(const sc_core::sc_module_name& name);

  /// Annotates `delay`, and returns the status once the response has taken effect.
  tlm::tlm_response_status send(Access& access, Transport transport,
                                sc_core::sc_time delay = sc_core::SC_ZERO_TIME);
  bool ask_dmi(uint64_t address, tlm::tlm_dmi& dmi);
  /// By debug transport. peek() returns as many bytes as the target gave.
  Bytes peek(uint64_t address, size_t bytes);
  unsigned poke(uint64_t address, Bytes bytes);

 private:
  tlm::tlm_sync_enum on_response(tlm::tlm_generic_payload& payload, tlm::tlm_phase& phase,
                                 sc_core::sc_time& delay);
  void free(tlm::tlm_generic_payload* payload) override { payload->reset(); }

  sc_core::sc_event responded_;
};

/// An HBM channel and an SRAM, with a caller and a checker on each of their sockets.
struct TargetBench {
  static constexpr uint64_t kDramBytes = kKiB * kKiB * kKiB;
  static constexpr uint64_t kSramBytes = 104 * kKiB;  // It ends within a page of the store.

  TargetBench();

  /// Runs `test` in a thread. A breach of the protocol fails it.
  void run(const std::function<void()>& test) const;

  ProtocolWatch watch;
  SimulationContext context;
  Counters counters;
  Dram dram;
  Sram sram;
  Caller device{"device"};
  Caller host{"host"};
  Caller dma{"dma"};
  Caller engine{"engine"};
  Links links{watch.probe()};
};

}  // namespace systole::test
