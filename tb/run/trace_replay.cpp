#include "tb/run/trace_replay.h"

#include <fmt/core.h>
#include <tlm_utils/simple_initiator_socket.h>

#include <algorithm>
#include <stdexcept>
#include <vector>

#include "sc_models/memory/dram.h"
#include "sc_models/spec/memory_traits.h"
#include "sc_models/spec/settings.h"
#include "sc_models/tlm/begin_request.h"
#include "sc_models/tlm/burst.h"
#include "sc_models/tlm/clock.h"
#include "tb/platform/simulation_context.h"

namespace systole {
namespace {

using sc_core::sc_time;
using sc_core::sc_time_stamp;

/// The latest stamp in a trace. The kernel counts nine times as far, so the replay can finish.
constexpr double kLastStampNs = 1e15;

class Player : public sc_core::sc_module {
 public:
  tlm_utils::simple_initiator_socket<Player> socket{"socket"};

  Player(const sc_core::sc_module_name& name, double clock_mhz, const RequestSource& source,
         uint32_t request_bytes)
      : sc_module(name),
        clock_(clock_mhz),
        source_(source),
        scratch_(request_bytes),
        next_(source()) {
    socket.register_nb_transport_bw(this, &Player::respond);
    SC_METHOD(play);
  }

  ReplayResult result() const {
    if (next_ || in_flight_ > 0) throw std::logic_error("the memory left a request unanswered");
    ReplayResult result = result_;
    result.cycles = std::max<Cycle>(1, clock_.cycle_from(last_finish_));
    result.read_latency_ns = read_ticks_ / sc_time(1, sc_core::SC_NS).to_double();
    return result;
  }

 private:
  using SC_CURRENT_USER_MODULE = Player;

  struct Transaction : tlm::tlm_generic_payload {
    Burst burst;
    sc_time accepted;
  };

  void play() {
    // A memory that takes no time answers only when it is given a turn.
    constexpr int kSendsPerTurn = 256;
    const sc_time& now = sc_time_stamp();
    for (int sends = 0; next_; ++sends) {
      const sc_time due = std::max(last_accepted_, clock_.edge(next_->cycle));
      if (due > now) return next_trigger(due - now);
      if (in_flight_ == kMostRequestsInFlight) return next_trigger(answered_);
      if (sends == kSendsPerTurn) return next_trigger(sc_core::SC_ZERO_TIME);
      if (due < now) result_.held_back = true;
      send(*next_);
      next_ = source_();
    }
  }

  void send(const TraceRequest& request) {
    const auto bytes = static_cast<uint32_t>(scratch_.size());
    Transaction& transaction = pool_.acquire();
    transaction.burst.begin(request.write ? tlm::TLM_WRITE_COMMAND : tlm::TLM_READ_COMMAND,
                            scratch_.data(), /*timing_only=*/true);
    transaction.burst.add(request.address, 0, bytes);
    transaction.burst.describe(transaction);
    ++in_flight_;
    ++(request.write ? result_.writes : result_.reads);
    result_.bytes += bytes;

    sc_time delay;
    if (begin_request(socket, transaction, delay) != Reached::end_of_request) {
      throw std::logic_error("the memory did not give END_REQ on the return path");
    }
    transaction.accepted = last_accepted_ = sc_time_stamp() + delay;
  }

  tlm::tlm_sync_enum respond(tlm::tlm_generic_payload& payload, tlm::tlm_phase& /*phase*/,
                             sc_time& delay) {
    if (!payload.is_response_ok()) {
      throw std::logic_error("the memory answered " + payload.get_response_string());
    }
    const sc_time finish = sc_time_stamp() + delay;
    last_finish_ = std::max(last_finish_, finish);
    if (payload.is_read()) {
      read_ticks_ += (finish - static_cast<Transaction&>(payload).accepted).to_double();
    }
    if (in_flight_-- == kMostRequestsInFlight) answered_.notify(delay);
    payload.release();
    return tlm::TLM_COMPLETED;
  }

  Clock clock_;
  const RequestSource& source_;
  std::vector<uint8_t> scratch_;  // No data moves, so all transactions share it.
  PayloadPool<Transaction> pool_;

  std::optional<TraceRequest> next_;
  uint64_t in_flight_ = 0;
  sc_core::sc_event answered_;
  sc_time last_accepted_;
  sc_time last_finish_;
  double read_ticks_ = 0;
  ReplayResult result_;
};

}  // namespace

ReplayResult replay(const DeviceConfig& device, const RequestSource& source, uint32_t request_bytes,
                    const LinkProbe* probe) {
  validate(device);
  const SimulationContext context;
  Player player("player", traits_of(device.memory).clock_mhz, source, request_bytes);
  Dram dram("dram", device);
  Links links(probe);
  links.connect(player.socket, dram.socket);
  SimulationContext::run(sc_core::sc_max_time());
  ReplayResult result = player.result();
  result.counters = dram.counters();
  return result;
}

ReplayResult replay_file(const DeviceConfig& device, const std::string& path,
                         const std::function<void(const std::string&, double)>& on_progress) {
  constexpr uint64_t kRequestsPerReport = 4096;
  const MemoryTraits memory = traits_of(device.memory);
  const auto last_cycle = static_cast<uint64_t>(kLastStampNs / 1e3 * memory.clock_mhz);
  MemoryTrace trace(path, {memory.capacity_bytes, last_cycle});
  uint64_t requests = 0;
  ReplayResult result = replay(device, [&] {
    if (++requests % kRequestsPerReport == 0) {
      on_progress(fmt::format("replaying request {}", requests), trace.share_read());
    }
    return trace.next();
  });
  result.may_be_decimal = trace.may_be_decimal();
  return result;
}

}  // namespace systole
