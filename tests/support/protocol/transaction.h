#pragma once

#include <memory>

#include "tests/support/protocol/attributes.h"
#include "tests/support/protocol/checker_state.h"
#include "tests/support/protocol/dmi_rules.h"
#include "tests/support/protocol/payload_life.h"

namespace systole::test {

/// What the links share on which one payload awaits its response: a router's two sides.
struct Route {
  FixedAttributes attributes;
  bool refused = false;  ///< A link further down has seen an error response.
};

/// The rules for the payload of one blocking or non-blocking transaction on one link.
class Transaction {
 public:
  /// Checks the request.
  Transaction(Payload& payload, const LinkLog& log, DmiRules& dmi);

  /// False, and a violation, if the payload has been freed. It must not be touched then.
  bool check_alive() const;
  /// Once only. From here on the payload is the initiator's again.
  void check_response();
  /// Once only. Without it, the transaction counts as left open.
  void end();

 private:
  const Payload& payload_;
  const LinkLog& log_;
  DmiRules& dmi_;
  DmiRules::Query query_;
  std::shared_ptr<Route> route_;
  std::shared_ptr<PayloadLife> life_;  // Null without a memory manager.
};

}  // namespace systole::test
