#pragma once

#include <list>
#include <memory>
#include <systemc>
#include <tlm>

#include "sc_models/tlm/links.h"
#include "tests/support/protocol/checker_state.h"
#include "tests/support/protocol/dmi_rules.h"
#include "tests/support/protocol/phase_rules.h"

namespace systole::test {

/// Binds two sockets, passes every call between them on as it is, and records the rules that they
/// break. It has no process and raises no event. The rules about the calls themselves are here.
class ProtocolChecker final : public sc_core::sc_module,
                              public tlm::tlm_fw_transport_if<>,
                              public tlm::tlm_bw_transport_if<> {
 public:
  ProtocolChecker(const sc_core::sc_module_name& name, InitiatorSocket& initiator,
                  TargetSocket& target, std::shared_ptr<CheckerState> state);

  tlm::tlm_sync_enum nb_transport_fw(Payload& payload, tlm::tlm_phase& phase,
                                     sc_core::sc_time& delay) override;
  tlm::tlm_sync_enum nb_transport_bw(Payload& payload, tlm::tlm_phase& phase,
                                     sc_core::sc_time& delay) override;
  void b_transport(Payload& payload, sc_core::sc_time& delay) override;
  unsigned transport_dbg(Payload& payload) override;
  bool get_direct_mem_ptr(Payload& payload, tlm::tlm_dmi& dmi) override;
  void invalidate_direct_mem_ptr(sc_dt::uint64 start, sc_dt::uint64 end) override;

 private:
  struct Caller {
    Path path;
    const sc_core::sc_object* process;  // Null outside any.

    bool operator==(const Caller&) const = default;
  };

  tlm::tlm_sync_enum nb_transport(Path path, Payload& payload, tlm::tlm_phase& phase,
                                  sc_core::sc_time& delay);

  tlm::tlm_fw_transport_if<>& target_;
  tlm::tlm_bw_transport_if<>& initiator_;
  LinkLog log_;
  DmiRules dmi_{log_, target_};
  PhaseRules phases_{log_, dmi_};
  std::list<Caller> callers_;  // Of the calls to nb_transport that have not returned.
};

}  // namespace systole::test
