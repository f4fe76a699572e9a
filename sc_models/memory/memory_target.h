#pragma once

#include <cstdint>
#include <span>
#include <tlm>

#include "sc_models/memory/sparse_store.h"
#include "sc_models/tlm/burst_extension.h"

namespace systole {

/// The status that a memory of this capacity gives a transaction. Byte enables are accepted on a
/// plain transaction and refused on a burst; streaming is refused.
tlm::tlm_response_status check_request(const tlm::tlm_generic_payload& payload,
                                       uint64_t capacity_bytes);

/// Bytes that are kept outside the model, as in RTL.
class ByteStore {
 public:
  virtual ~ByteStore() = default;
  virtual void read(uint64_t address, std::span<uint8_t> bytes) const = 0;
  virtual void write(uint64_t address, std::span<const uint8_t> bytes) = 0;
};

/// The untimed half of a memory: its bytes, and a socket's callbacks that only move those.
struct MemoryContents {
  using Payload = tlm::tlm_generic_payload;

  uint64_t capacity_bytes;
  SparseStore store;
  ByteStore* elsewhere = nullptr;  ///< If set, it has the bytes, and there is no DMI.

  void read(uint64_t address, std::span<uint8_t> bytes) const {
    elsewhere != nullptr ? elsewhere->read(address, bytes) : store.read(address, bytes);
  }
  void write(uint64_t address, std::span<const uint8_t> bytes) {
    elsewhere != nullptr ? elsewhere->write(address, bytes) : store.write(address, bytes);
  }

  /// Gives `socket` every kind of transport, completed in the call and in no time, and DMI.
  void serve_untimed_on(auto& socket) {
    socket.register_nb_transport_fw(this, &MemoryContents::nb_transport);
    socket.register_b_transport(this, &MemoryContents::b_transport);
    socket.register_transport_dbg(this, &MemoryContents::transport_dbg);
    socket.register_get_direct_mem_ptr(this, &MemoryContents::grant_dmi);
  }

  /// Checks a transaction, moves its data, and sets and returns its status. Every span of a
  /// BurstExtension is served, or on an error none.
  tlm::tlm_response_status serve(Payload& payload);
  tlm::tlm_sync_enum nb_transport(Payload& payload, tlm::tlm_phase& phase, sc_core::sc_time& delay);
  void b_transport(Payload& payload, sc_core::sc_time& delay);
  /// Returns the bytes moved, which stop at the end of the memory.
  unsigned transport_dbg(Payload& payload);
  /// Grants reads and writes to the page around the address, for good. Beyond the capacity it
  /// refuses all that lies there.
  bool grant_dmi(Payload& payload, tlm::tlm_dmi& dmi);
};

/// Calls `visit(uint64_t address, uint32_t bytes)` for each contiguous run of a payload, in order.
template <typename Visit>
void for_each_run(const tlm::tlm_generic_payload& payload, Visit visit) {
  const uint64_t address = payload.get_address();
  if (const auto* burst = payload.get_extension<BurstExtension>()) {
    for (const Span& span : burst->spans) visit(address + span.address_offset, span.bytes);
  } else {
    visit(address, payload.get_data_length());
  }
}

/// Calls `visit(uint64_t address, std::span<uint8_t> data)` for each run of bytes that a payload
/// moves: as above, but without those that are disabled.
void for_each_enabled_run(const tlm::tlm_generic_payload& payload, const auto& visit) {
  const uint64_t address = payload.get_address();
  uint8_t* data = payload.get_data_ptr();
  if (const auto* burst = payload.get_extension<BurstExtension>()) {
    for (const Span& span : burst->spans) {
      visit(address + span.address_offset, std::span(data + span.data_offset, span.bytes));
    }
    return;
  }
  const uint32_t length = payload.get_data_length();
  const uint8_t* enables = payload.get_byte_enable_ptr();
  if (enables == nullptr) return visit(address, std::span(data, length));
  const uint32_t pattern = payload.get_byte_enable_length();
  for (uint32_t first = 0, end = 0; first < length; first = ++end) {
    while (end < length && enables[end % pattern] == TLM_BYTE_ENABLED) ++end;
    if (end > first) visit(address + first, std::span(data + first, end - first));
  }
}

}  // namespace systole
