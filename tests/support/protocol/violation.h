#pragma once

#include <cstdint>
#include <ostream>
#include <string>

namespace systole::test {

/// The rules of the TLM-2.0 base protocol that a checker reports. docs/reference/tlm.md spells them
/// out.
enum class Rule : uint8_t {
  response_status,
  ignore_command,
  stale_attribute,
  data_array,
  byte_enables,
  streaming_width,
  ownership,
  dmi_hint,
  dmi_range,
  dmi_in_invalidation,
  dmi_stale,
  debug_count,
  debug_event,
  memory_manager,
  freed_in_flight,
  leaked,
  request_exclusion,
  response_exclusion,
  phase_order,
  return_value,
  nested_call,
  time_backwards,
  waited,
  blocking_in_method,
  left_open,  // Stays last: a test counts the rules by it.
};

struct Violation {
  Rule rule;
  std::string link;
  std::string message;
};

inline std::ostream& operator<<(std::ostream& out, const Violation& violation) {
  return out << violation.link << ": " << violation.message;
}

/// What has crossed one link.
struct LinkTraffic {
  std::string name;           ///< "initiator's socket -> target's socket"
  uint64_t transactions = 0;  ///< Blocking and non-blocking.
  uint64_t open = 0;          ///< Those of them that have not ended.
  uint64_t debug_calls = 0;
  uint64_t dmi_requests = 0;
};

}  // namespace systole::test
