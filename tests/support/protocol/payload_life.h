#pragma once

#include <memory>
#include <optional>

#include "tests/support/protocol/checker_state.h"

namespace systole::test {

/// A payload with a memory manager, from the first link that it crosses until it is freed.
struct PayloadLife {
  const Payload* payload;  ///< Null once it has been freed.
  const LinkTraffic* first_link;
  int open_links = 0;

  /// What is wrong if the simulation ends now. A transaction that is still open is no leak.
  std::optional<Violation> verdict() const;
};

/// Follows a payload by an auto extension, so that the checker need hold no reference to it.
std::shared_ptr<PayloadLife> follow(Payload& payload, const LinkLog& log);

}  // namespace systole::test
