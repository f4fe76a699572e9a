#include "tests/support/protocol/checker.h"

#include <algorithm>
#include <string>
#include <utility>

#include "tests/support/protocol/attributes.h"
#include "tests/support/protocol/peek.h"
#include "tests/support/protocol/transaction.h"

namespace systole::test {
namespace {

using sc_core::sc_time;
using sc_core::sc_time_stamp;

/// Invalid outside any process, as when host software calls while the kernel is paused.
sc_core::sc_process_handle current_process() {
  if (sc_core::sc_get_status() != sc_core::SC_RUNNING) return {};
  return sc_core::sc_get_current_process_handle();
}

/// Tells whether a call has waited.
class Moment {
 public:
  bool has_passed() const {
    return time_ != sc_time_stamp() || delta_ != sc_core::sc_delta_count();
  }

 private:
  sc_time time_ = sc_time_stamp();
  uint64_t delta_ = sc_core::sc_delta_count();
};

/// All that the kernel tells of its events: when the next is due.
std::pair<bool, sc_time> next_activity() {
  return {sc_core::sc_pending_activity_at_current_time(), sc_core::sc_time_to_pending_activity()};
}

}  // namespace

ProtocolChecker::ProtocolChecker(const sc_core::sc_module_name& name, InitiatorSocket& initiator,
                                 TargetSocket& target, std::shared_ptr<CheckerState> state)
    : sc_module(name),
      target_(target.get_base_interface()),
      initiator_(initiator.get_base_interface()),
      log_(std::move(state), std::string(initiator.get_base_port().name()) + " -> " +
                                 target.get_base_export().name()) {
  initiator.get_base_port().bind(*this);
  target.get_base_port().bind(*this);
}

tlm::tlm_sync_enum ProtocolChecker::nb_transport_fw(Payload& payload, tlm::tlm_phase& phase,
                                                    sc_time& delay) {
  if (phase != tlm::BEGIN_REQ) return nb_transport(Path::forward, payload, phase, delay);
  const Moment called;
  const SparedBytes spared(payload, target_);
  const tlm::tlm_sync_enum status = nb_transport(Path::forward, payload, phase, delay);
  if (!called.has_passed()) spared.check(log_);
  return status;
}

tlm::tlm_sync_enum ProtocolChecker::nb_transport_bw(Payload& payload, tlm::tlm_phase& phase,
                                                    sc_time& delay) {
  return nb_transport(Path::backward, payload, phase, delay);
}

tlm::tlm_sync_enum ProtocolChecker::nb_transport(Path path, Payload& payload, tlm::tlm_phase& phase,
                                                 sc_time& delay) {
  const sc_core::sc_object* process = current_process().get_process_object();
  log_.require(std::find(callers_.begin(), callers_.end(), Caller{opposite(path), process}) ==
                   callers_.end(),
               Rule::nested_call, "nb_transport from within a call in the other direction");
  const PhaseRules::Call call = phases_.on_call(path, payload, phase, delay);

  const Moment called;
  const auto caller = callers_.insert(callers_.end(), {path, process});
  const tlm::tlm_sync_enum status = path == Path::forward
                                        ? target_.nb_transport_fw(payload, phase, delay)
                                        : initiator_.nb_transport_bw(payload, phase, delay);
  callers_.erase(caller);

  log_.require(!called.has_passed(), Rule::waited, "nb_transport waited");
  phases_.on_return(call, status, phase, delay);
  return status;
}

void ProtocolChecker::b_transport(Payload& payload, sc_time& delay) {
  log_.require(current_process().proc_kind() != sc_core::SC_METHOD_PROC_, Rule::blocking_in_method,
               "b_transport from a method process");
  Transaction transaction(payload, log_, dmi_);
  const SparedBytes spared(payload, target_);
  const Moment called;
  const sc_time began = sc_time_stamp() + delay;

  target_.b_transport(payload, delay);

  log_.require(sc_time_stamp() + delay >= began, Rule::time_backwards,
               "b_transport ends before it began");
  if (!called.has_passed()) spared.check(log_);
  if (transaction.check_alive()) transaction.check_response();
  transaction.end();
}

unsigned ProtocolChecker::transport_dbg(Payload& payload) {
  ++log_.traffic.debug_calls;
  const unsigned length = payload.get_data_length();
  log_.require(payload.get_data_ptr() != nullptr || length == 0 ||
                   payload.get_command() == tlm::TLM_IGNORE_COMMAND,
               Rule::data_array, "transport_dbg has a length but no data");
  const DebugAttributes attributes(payload);
  const Moment called;
  const auto activity = next_activity();

  const unsigned count = target_.transport_dbg(payload);

  if (log_.require(!called.has_passed(), Rule::waited, "transport_dbg waited")) {
    log_.require(next_activity() == activity, Rule::debug_event, "transport_dbg raised an event");
  }
  log_.require(count <= length, Rule::debug_count, "transport_dbg returned more than the length");
  attributes.check(payload, log_);
  return count;
}

bool ProtocolChecker::get_direct_mem_ptr(Payload& payload, tlm::tlm_dmi& dmi) {
  ++log_.traffic.dmi_requests;
  log_.require(log_.state->invalidations == 0, Rule::dmi_in_invalidation,
               "a DMI request from within an invalidation");
  const DmiRules::Query query{payload.get_command(), payload.get_address()};
  const Moment called;

  const bool granted = target_.get_direct_mem_ptr(payload, dmi);

  log_.require(!called.has_passed(), Rule::waited, "get_direct_mem_ptr waited");
  dmi_.on_answer(query, granted, dmi);
  return granted;
}

void ProtocolChecker::invalidate_direct_mem_ptr(sc_dt::uint64 start, sc_dt::uint64 end) {
  dmi_.on_invalidation(start, end);
  const Moment called;

  ++log_.state->invalidations;
  initiator_.invalidate_direct_mem_ptr(start, end);
  --log_.state->invalidations;

  log_.require(!called.has_passed(), Rule::waited, "invalidate_direct_mem_ptr waited");
}

}  // namespace systole::test
