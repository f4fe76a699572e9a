#pragma once

#include <memory>
#include <vector>

#include "sc_models/tlm/links.h"
#include "tests/support/protocol/violation.h"

namespace systole::test {

struct CheckerState;

/// Puts a base-protocol checker on links, and keeps what they find after they are gone.
///
///   ProtocolWatch watch;
///   Links links(watch.probe());
///   links.connect(initiator.socket, target.socket);
///   sc_start();
///   EXPECT_THAT(watch.violations(), IsEmpty());
class ProtocolWatch {
 public:
  ProtocolWatch();

  /// Valid for as long as the watch is.
  const LinkProbe* probe() const { return &probe_; }

  /// Takes now as the end, so that open transactions and unreleased payloads are among them.
  std::vector<Violation> violations() const;
  /// In the order in which they were connected.
  std::vector<LinkTraffic> links() const;

 private:
  std::shared_ptr<CheckerState> state_;
  LinkProbe probe_;
};

}  // namespace systole::test
