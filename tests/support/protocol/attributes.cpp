#include "tests/support/protocol/attributes.h"

#include <algorithm>
#include <functional>
#include <span>
#include <string_view>

#include "sc_models/tlm/burst_extension.h"

namespace systole::test {
namespace {

std::span<const uint8_t> enables_of(const Payload& payload) {
  if (payload.get_byte_enable_ptr() == nullptr) return {};
  return {payload.get_byte_enable_ptr(), payload.get_byte_enable_length()};
}

size_t digest(std::span<const uint8_t> bytes, size_t so_far = 0) {
  const std::string_view text(reinterpret_cast<const char*>(bytes.data()), bytes.size());
  return so_far * 31 + std::hash<std::string_view>()(text);
}

size_t digest_of_fixed_data(const Payload& payload) {
  const uint8_t* data = payload.get_data_ptr();
  const auto* burst = payload.get_extension<BurstExtension>();
  if (data == nullptr || (burst != nullptr && burst->timing_only)) return 0;
  size_t sum = 0;
  if (payload.is_read()) {
    if (enables_of(payload).empty()) return 0;
    for (size_t i = 0; i < payload.get_data_length(); ++i) {
      if (!is_enabled(payload, i)) sum = digest({data + i, 1}, sum);
    }
  } else if (burst != nullptr) {
    for (const Span& span : burst->spans) sum = digest({data + span.data_offset, span.bytes}, sum);
  } else {
    sum = digest({data, payload.get_data_length()});
  }
  return sum;
}

size_t digest_of_debug_data(const Payload& payload) {
  if (payload.is_read() || payload.get_data_ptr() == nullptr) return 0;
  return digest({payload.get_data_ptr(), payload.get_data_length()});
}

void check_burst(const BurstExtension& burst, unsigned length, const LinkLog& log) {
  log.require(!burst.served, Rule::stale_attribute, "a request's burst is marked as served");
  log.require(!burst.spans.empty() && burst.spans[0].address_offset == 0 &&
                  burst.spans[0].data_offset == 0 && burst.spans[0].bytes == length,
              Rule::data_array, "a burst's first span is not the payload's own");
}

}  // namespace

bool is_enabled(const Payload& payload, size_t index) {
  const auto enables = enables_of(payload);
  return enables.empty() || enables[index % enables.size()] != TLM_BYTE_DISABLED;
}

void check_attributes(const Payload& payload, const LinkLog& log) {
  log.require(payload.get_response_status() == tlm::TLM_INCOMPLETE_RESPONSE, Rule::response_status,
              "a request's status is not TLM_INCOMPLETE_RESPONSE");
  log.require(!payload.is_dmi_allowed(), Rule::stale_attribute, "a request has the DMI hint set");
  if (payload.get_command() != tlm::TLM_IGNORE_COMMAND) {
    log.require(payload.get_data_ptr() != nullptr && payload.get_data_length() > 0,
                Rule::data_array, "a read or write has no data");
    log.require(payload.get_streaming_width() > 0, Rule::streaming_width,
                "the streaming width is 0");
  }
  if (payload.get_byte_enable_ptr() != nullptr) {
    const auto enables = enables_of(payload);
    const auto valid = [](uint8_t byte) {
      return byte == TLM_BYTE_ENABLED || byte == TLM_BYTE_DISABLED;
    };
    log.require(!enables.empty(), Rule::byte_enables, "the byte enables have a length of 0");
    log.require(std::all_of(enables.begin(), enables.end(), valid), Rule::byte_enables,
                "a byte enable is neither 0 nor 0xff");
  }
  if (const auto* burst = payload.get_extension<BurstExtension>()) {
    check_burst(*burst, payload.get_data_length(), log);
  }
}

FixedAttributes::Fields::Fields(const Payload& payload)
    : command(payload.get_command()),
      data(payload.get_data_ptr()),
      length(payload.get_data_length()),
      streaming_width(payload.get_streaming_width()),
      enables(payload.get_byte_enable_ptr()),
      enables_length(payload.get_byte_enable_length()) {}

FixedAttributes::FixedAttributes(const Payload& payload)
    : fields_(payload),
      enables_digest_(digest(enables_of(payload))),
      data_digest_(digest_of_fixed_data(payload)) {}

void FixedAttributes::check(const Payload& payload, const LinkLog& log) const {
  if (!log.require(Fields(payload) == fields_ && digest(enables_of(payload)) == enables_digest_,
                   Rule::ownership,
                   "the command, a length, a pointer or the byte enables changed in flight")) {
    return;
  }
  const bool same = digest_of_fixed_data(payload) == data_digest_;
  if (payload.is_write()) {
    log.require(same, Rule::ownership, "the data of a write changed in flight");
  } else if (payload.is_read()) {
    log.require(same, Rule::byte_enables, "a read changed a disabled byte");
  } else {
    log.require(same, Rule::ignore_command, "TLM_IGNORE_COMMAND changed the payload's data");
  }
}

DebugAttributes::DebugAttributes(const Payload& payload)
    : command_(payload.get_command()),
      data_(payload.get_data_ptr(), payload.get_data_length()),
      data_digest_(digest_of_debug_data(payload)) {}

void DebugAttributes::check(const Payload& payload, const LinkLog& log) const {
  log.require(payload.get_command() == command_ && payload.get_data_ptr() == data_.data() &&
                  payload.get_data_length() == data_.size() &&
                  digest_of_debug_data(payload) == data_digest_,
              Rule::ownership, "transport_dbg changed the command, the length or a write's data");
}

}  // namespace systole::test
