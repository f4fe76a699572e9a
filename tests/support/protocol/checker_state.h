#pragma once

#include <deque>
#include <list>
#include <memory>
#include <string>
#include <tlm>
#include <unordered_map>
#include <utility>
#include <vector>

#include "tests/support/protocol/violation.h"

namespace systole::test {

using Payload = tlm::tlm_generic_payload;

struct PayloadLife;
struct Route;

/// What the checkers of one model share. It outlives them, and the kernel.
struct CheckerState {
  std::vector<Violation> violations;
  std::deque<LinkTraffic> links;
  std::list<std::shared_ptr<PayloadLife>> lives;  ///< Of the payloads that have not been freed.
  std::unordered_map<const Payload*, std::weak_ptr<Route>> routes;
  int invalidations = 0;  ///< In progress.
};

/// One link's part of that.
struct LinkLog {
  LinkLog(std::shared_ptr<CheckerState> shared, std::string name)
      : state(std::move(shared)), traffic(state->links.emplace_back()) {
    traffic.name = std::move(name);
  }

  /// Records a violation unless the rule `holds`, which it returns.
  bool require(bool holds, Rule rule, const char* otherwise) const {
    if (!holds) {
      state->violations.push_back(
          {rule, traffic.name, otherwise + (", at " + sc_core::sc_time_stamp().to_string())});
    }
    return holds;
  }

  std::shared_ptr<CheckerState> state;
  LinkTraffic& traffic;
};

}  // namespace systole::test
