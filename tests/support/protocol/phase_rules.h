#pragma once

#include <cstdint>
#include <memory>
#include <unordered_map>

#include "tests/support/protocol/checker_state.h"
#include "tests/support/protocol/dmi_rules.h"
#include "tests/support/protocol/transaction.h"

namespace systole::test {

enum class Path : uint8_t { forward, backward };

inline Path opposite(Path path) { return path == Path::forward ? Path::backward : Path::forward; }

/// The phases of the non-blocking transactions on one link: their order, their times, and the two
/// exclusion rules. A step that breaks the order is reported, and otherwise left out of account.
class PhaseRules {
  struct Open;

 public:
  /// A call to nb_transport, as it was made.
  struct Call {
    Path path;
    tlm::tlm_phase phase;
    sc_core::sc_time delay;
    std::shared_ptr<Open> open;  ///< Null if the call was out of order.
  };

  PhaseRules(const LinkLog& log, DmiRules& dmi) : log_(log), dmi_(dmi) {}

  Call on_call(Path path, Payload& payload, const tlm::tlm_phase& phase,
               const sc_core::sc_time& delay);
  void on_return(const Call& call, tlm::tlm_sync_enum status, const tlm::tlm_phase& phase,
                 const sc_core::sc_time& delay);

 private:
  enum class Stage : uint8_t { requested, accepted, responding, ended };

  struct Open {
    const Payload* key;
    Transaction transaction;
    sc_core::sc_time time;  // When its latest phase takes effect.
    Stage stage = Stage::requested;
  };

  /// The request or the response half of the link, which carries one transaction at a time.
  struct Channel {
    const Open* holder = nullptr;
    sc_core::sc_time free_at;

    bool is_free(const sc_core::sc_time& time) const {
      return holder == nullptr && time >= free_at;
    }
    void release(const Open& open);
  };

  std::shared_ptr<Open> begin_request(Payload& payload, const sc_core::sc_time& delay);
  /// Takes a phase that came on `path`, by a call or a return. False if it may not come now.
  bool step(Open& open, Path path, const tlm::tlm_phase& phase, const sc_core::sc_time& delay);
  void complete(Open& open, const tlm::tlm_phase& called, const sc_core::sc_time& delay);
  void advance_time(Open& open, const sc_core::sc_time& delay);
  void end(Open& open);

  const LinkLog& log_;
  DmiRules& dmi_;
  std::unordered_map<const Payload*, std::shared_ptr<Open>> open_;
  Channel requests_;
  Channel responses_;
};

}  // namespace systole::test
