#include "tests/support/protocol/watch.h"

#include <string>

#include "tests/support/protocol/checker.h"
#include "tests/support/protocol/payload_life.h"

namespace systole::test {

ProtocolWatch::ProtocolWatch() : state_(std::make_shared<CheckerState>()) {
  probe_.insert = [state = state_](InitiatorSocket& initiator, TargetSocket& target) {
    const std::string name = sc_core::sc_gen_unique_name("checker");
    return std::make_unique<ProtocolChecker>(name.c_str(), initiator, target, state);
  };
}

std::vector<Violation> ProtocolWatch::violations() const {
  std::vector<Violation> all = state_->violations;
  for (const LinkTraffic& link : state_->links) {
    if (link.open == 0) continue;
    all.push_back({Rule::left_open, link.name, std::to_string(link.open) + " left open"});
  }
  for (const auto& life : state_->lives) {
    if (const auto violation = life->verdict()) all.push_back(*violation);
  }
  return all;
}

std::vector<LinkTraffic> ProtocolWatch::links() const {
  return {state_->links.begin(), state_->links.end()};
}

}  // namespace systole::test
