#include "sc_models/memory/memory_target.h"

#include <algorithm>

namespace systole {
namespace {

using Payload = tlm::tlm_generic_payload;

bool fits(const Payload& payload, const Span& span, uint64_t capacity_bytes) {
  uint64_t address = 0;
  return !__builtin_add_overflow(payload.get_address(), span.address_offset, &address) &&
         address <= capacity_bytes && span.bytes <= capacity_bytes - address;
}

void move_run(const Payload& payload, uint64_t address, std::span<uint8_t> data,
              MemoryContents& contents) {
  if (payload.is_read()) contents.read(address, data);
  if (payload.is_write()) contents.write(address, data);
}

}  // namespace

tlm::tlm_response_status check_request(const Payload& payload, uint64_t capacity_bytes) {
  const auto* burst = payload.get_extension<BurstExtension>();
  const uint32_t length = payload.get_data_length();
  if (length == 0 || payload.get_streaming_width() < length ||
      (burst != nullptr && (burst->spans.empty() || burst->spans.front().bytes != length))) {
    return tlm::TLM_BURST_ERROR_RESPONSE;
  }
  if (payload.get_byte_enable_ptr() != nullptr &&
      (burst != nullptr || payload.get_byte_enable_length() == 0)) {
    return tlm::TLM_BYTE_ENABLE_ERROR_RESPONSE;
  }
  const auto inside = [&](const Span& span) { return fits(payload, span, capacity_bytes); };
  const bool in_range = burst != nullptr
                            ? std::all_of(burst->spans.begin(), burst->spans.end(), inside)
                            : inside({0, 0, length});
  return in_range ? tlm::TLM_OK_RESPONSE : tlm::TLM_ADDRESS_ERROR_RESPONSE;
}

tlm::tlm_response_status MemoryContents::serve(Payload& payload) {
  payload.set_response_status(check_request(payload, capacity_bytes));
  if (!payload.is_response_ok()) return payload.get_response_status();
  auto* burst = payload.get_extension<BurstExtension>();
  if (burst != nullptr) burst->served = true;
  if (burst == nullptr || !burst->timing_only) {
    for_each_enabled_run(payload, [&](uint64_t address, std::span<uint8_t> data) {
      move_run(payload, address, data, *this);
    });
  }
  return tlm::TLM_OK_RESPONSE;
}

unsigned MemoryContents::transport_dbg(Payload& payload) {
  if (payload.get_command() == tlm::TLM_IGNORE_COMMAND) return 0;
  const uint64_t available =
      capacity_bytes - std::min<uint64_t>(payload.get_address(), capacity_bytes);
  const auto bytes =
      static_cast<uint32_t>(std::min<uint64_t>(payload.get_data_length(), available));
  move_run(payload, payload.get_address(), {payload.get_data_ptr(), bytes}, *this);
  return bytes;
}

tlm::tlm_sync_enum MemoryContents::nb_transport(Payload& payload, tlm::tlm_phase& /*phase*/,
                                                sc_core::sc_time& delay) {
  b_transport(payload, delay);
  return tlm::TLM_COMPLETED;
}

void MemoryContents::b_transport(Payload& payload, sc_core::sc_time& /*delay*/) {
  serve(payload);
  payload.set_dmi_allowed(payload.get_address() < capacity_bytes);
}

bool MemoryContents::grant_dmi(Payload& payload, tlm::tlm_dmi& dmi) {
  dmi.init();
  dmi.allow_read_write();  // In a refusal, what is refused.
  if (elsewhere != nullptr) return false;
  const uint64_t address = payload.get_address();
  if (address >= capacity_bytes) {
    dmi.set_start_address(capacity_bytes);
    return false;
  }
  const uint64_t start = address - address % store.page_bytes();
  dmi.set_dmi_ptr(store.page_at(start));
  dmi.set_start_address(start);
  dmi.set_end_address(start + std::min(store.page_bytes(), capacity_bytes - start) - 1);
  return true;
}

}  // namespace systole
