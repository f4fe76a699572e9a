#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "tests/support/protocol/checker_state.h"

namespace systole::test {

/// Whether byte `index` of the data takes part in a read or write.
bool is_enabled(const Payload& payload, size_t index);

/// Checks that a request has every attribute set, and none left over from an earlier use.
void check_attributes(const Payload& payload, const LinkLog& log);

/// What nobody may change while a payload is in flight. The address is not among it.
class FixedAttributes {
 public:
  explicit FixedAttributes(const Payload& payload);

  void check(const Payload& payload, const LinkLog& log) const;

 private:
  struct Fields {
    explicit Fields(const Payload& payload);
    bool operator==(const Fields&) const = default;

    tlm::tlm_command command;
    const uint8_t* data;
    unsigned length;
    unsigned streaming_width;
    const uint8_t* enables;
    unsigned enables_length;
  };

  Fields fields_;
  size_t enables_digest_;
  size_t data_digest_;  // Of the bytes that the target may not write.
};

/// The same for debug transport, which knows neither byte enables nor bursts.
class DebugAttributes {
 public:
  explicit DebugAttributes(const Payload& payload);

  void check(const Payload& payload, const LinkLog& log) const;

 private:
  tlm::tlm_command command_;
  std::span<const uint8_t> data_;
  size_t data_digest_;
};

}  // namespace systole::test
