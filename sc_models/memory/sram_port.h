#pragma once

#include <tlm_utils/simple_initiator_socket.h>

#include <systemc>

#include "sc_models/tlm/burst.h"

namespace systole {

/// A unit's way to its core's local memory, which completes every transaction in the call.
/// Each unit times its own accesses. Addresses were checked when the command was dispatched.
class SramPort : public sc_core::sc_module {
 public:
  tlm_utils::simple_initiator_socket<SramPort> socket{"socket"};

  SramPort(const sc_core::sc_module_name& name, bool timing_only, bool uses_dmi = false)
      : sc_module(name), timing_only_(timing_only), uses_dmi_(uses_dmi && !timing_only) {}

  /// A block of `rows` runs: dense in the buffer, and `pitch_bytes` apart in the SRAM.
  struct Block {
    uint64_t address;
    uint64_t row_bytes;
    uint64_t rows = 1;
    uint64_t pitch_bytes = 0;
  };

  void read(const Block& block, void* buffer) { access(tlm::TLM_READ_COMMAND, block, buffer); }
  void write(const Block& block, void* buffer) { access(tlm::TLM_WRITE_COMMAND, block, buffer); }

  /// Any runs, whose buffer and direction the burst knows.
  void access(Burst& burst);

  /// Counts as nothing.
  void peek(uint64_t address, uint32_t bytes, void* buffer);

  /// The bytes themselves, for use at once, if it uses DMI and the SRAM grants them all. Else null.
  uint8_t* direct(uint64_t address, uint64_t bytes);

 private:
  void access(tlm::tlm_command command, const Block& block, void* buffer);

  bool timing_only_;
  bool uses_dmi_;
  Burst burst_;
  PayloadPool<> pool_;
  tlm::tlm_generic_payload untimed_;
};

}  // namespace systole
