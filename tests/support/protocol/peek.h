#pragma once

#include <cstdint>
#include <vector>

#include "tests/support/protocol/checker_state.h"

namespace systole::test {

using Target = tlm::tlm_fw_transport_if<>;

/// As many of these bytes as a target gives by debug transport, which has no side effects.
std::vector<uint8_t> peek(Target& target, uint64_t address, unsigned bytes);

/// The bytes of a target that a request addresses but may not write: all of them for
/// TLM_IGNORE_COMMAND, and the disabled ones of a write. Other requests cause no peek().
class SparedBytes {
 public:
  SparedBytes(const Payload& request, Target& target);

  /// Call before any other process has run, since that might write them.
  void check(const LinkLog& log) const;

 private:
  Target& target_;
  uint64_t address_;
  bool ignore_;
  std::vector<uint8_t> before_;
  std::vector<size_t> spared_;  // Indices into before_.
};

}  // namespace systole::test
