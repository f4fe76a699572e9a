#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "tests/support/protocol/checker_state.h"
#include "tests/support/protocol/peek.h"

namespace systole::test {

/// Holds a target's DMI answers on one link against each other, its hints and its contents.
class DmiRules {
 public:
  /// A request as the initiator made it, before any router rewrote its address.
  struct Query {
    tlm::tlm_command command;
    uint64_t address;

    bool operator==(const Query&) const = default;
  };

  DmiRules(const LinkLog& log, Target& target) : log_(log), target_(target) {}

  /// A transaction has succeeded, and carries this hint.
  void on_hint(const Query& query, bool hint);
  void on_answer(const Query& query, bool granted, const tlm::tlm_dmi& dmi);
  void on_invalidation(uint64_t start, uint64_t end);

 private:
  struct Hint {
    Query query;
    bool allowed;
  };

  /// The latest grant that serves the query and has not been invalidated, if any.
  const tlm::tlm_dmi* find_grant(const Query& query) const;
  void check_against_contents(uint64_t address, const tlm::tlm_dmi& grant);

  const LinkLog& log_;
  Target& target_;
  std::vector<tlm::tlm_dmi> grants_;
  std::optional<Hint> last_hint_;
};

}  // namespace systole::test
