#pragma once

#include <tlm_utils/simple_initiator_socket.h>

#include <cstdint>
#include <deque>
#include <systemc>
#include <tlm>
#include <vector>

#include "sc_models/memory/dram.h"
#include "sc_models/tlm/burst_extension.h"
#include "tb/platform/simulation_context.h"
#include "tests/support/devices.h"
#include "tests/support/protocol/watch.h"

namespace systole::test {

/// A transaction to send. Times are in nanoseconds, which are also the cycles of `hbm2`.
struct Request {
  uint64_t address;
  bool write = false;
  double not_before_ns = 0;
  uint32_t bytes = 64;
  std::vector<Span> more_spans;  ///< If any, it is sent as a burst.
};

/// What the initiator saw of a Request.
struct Outcome {
  double accepted_ns = -1;
  double finished_ns = -1;
  tlm::tlm_response_status status = tlm::TLM_INCOMPLETE_RESPONSE;
};

/// The ways in which the base protocol lets an initiator end a response.
enum class Reply : uint8_t { completed, updated, forward_call };

/// An initiator that sends each request as soon as the protocol allows.
class TraceInitiator : public sc_core::sc_module, tlm::tlm_mm_interface {
 public:
  tlm_utils::simple_initiator_socket<TraceInitiator> socket{"socket"};
  Reply reply = Reply::completed;
  double reply_ns = 0;  ///< From BEGIN_RESP to END_RESP.
  /// Send BEGIN_REQ at once with an annotated delay, instead of waiting for its time.
  bool annotate = false;

  explicit TraceInitiator(const sc_core::sc_module_name& name);

  /// Simulates until nothing is left to do. Once only.
  std::vector<Outcome> run(std::vector<Request> requests);

 private:
  using SC_CURRENT_USER_MODULE = TraceInitiator;

  struct Transaction : tlm::tlm_generic_payload {
    using tlm_generic_payload::tlm_generic_payload;
    size_t index = 0;
    std::vector<uint8_t> data;
  };

  Transaction& prepare(size_t index);
  void send();
  tlm::tlm_sync_enum respond(tlm::tlm_generic_payload& payload, tlm::tlm_phase& phase,
                             sc_core::sc_time& delay);
  void end_response();
  void free(tlm::tlm_generic_payload* payload) override;

  std::vector<Request> requests_;
  std::vector<Outcome> outcomes_;
  size_t sent_ = 0;
  std::deque<Transaction> transactions_;
  std::vector<Transaction*> free_;
  tlm::tlm_generic_payload* responding_ = nullptr;
  sc_core::sc_time request_end_;
  sc_core::sc_event end_response_;
};

/// A memory and an initiator in a kernel of their own. A breach of the protocol fails the test.
struct DramBench {
  explicit DramBench(const DeviceConfig& config);
  ~DramBench();

  SimulationContext context;
  Dram dram;
  TraceInitiator initiator{"initiator"};
  ProtocolWatch watch;
  Links links{watch.probe()};
};

inline DeviceConfig hbm2(uint32_t channels = 1) {
  return device_with("memory.channels=" + std::to_string(channels));
}
inline DeviceConfig ideal() { return device_with("memory.kind=ideal"); }
inline DeviceConfig simple(double gbps, double latency_ns) {
  return device_with("memory.kind=simple memory.gbps=" + std::to_string(gbps) +
                     " memory.latency_ns=" + std::to_string(latency_ns));
}

}  // namespace systole::test
