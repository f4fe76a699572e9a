#pragma once

#include <tlm_utils/simple_initiator_socket.h>

#include <systemc>
#include <utility>

#include "sc_models/tlm/burst.h"
#include "sw/driver/bus.h"

namespace systole {

/// The host's sockets, for software that runs outside the kernel. The simulation runs only while it
/// waits for the interrupt, so the time that its copies take is added up apart from the device's.
class Host : public sc_core::sc_module, public Bus {
 public:
  tlm_utils::simple_initiator_socket<Host> registers{"registers"};
  tlm_utils::simple_initiator_socket<Host> memory{"memory"};
  sc_core::sc_in<bool> interrupt{"interrupt"};

  /// With `timing_only`, copies take their time and move nothing.
  explicit Host(const sc_core::sc_module_name& name, bool timing_only = false);

  double take_copy_seconds() { return std::exchange(copy_seconds_, 0); }

  uint64_t read_register(uint64_t offset) override;
  void write_register(uint64_t offset, uint64_t value) override;
  void read_memory(uint64_t address, std::span<uint8_t> bytes) override;
  void write_memory(uint64_t address, std::span<const uint8_t> bytes) override;
  void copy_from_memory(uint64_t address, std::span<uint8_t> bytes) override;
  void copy_to_memory(uint64_t address, std::span<const uint8_t> bytes) override;
  Wake wait_for_interrupt() override;

 private:
  using SC_CURRENT_USER_MODULE = Host;

  void on_interrupt();
  void run_a_slice();
  uint64_t access_register(tlm::tlm_command command, uint64_t offset, uint64_t value);
  void access_memory(tlm::tlm_command command, uint64_t address, std::span<uint8_t> bytes);
  void copy(tlm::tlm_command command, uint64_t address, std::span<uint8_t> bytes);

  bool timing_only_;
  PayloadPool<> pool_;
  Burst burst_;
  tlm::tlm_generic_payload plain_;
  double copy_seconds_ = 0;
  /// Adapts, so that a wait returns a few times a second. It changes no result.
  sc_core::sc_time slice_{10, sc_core::SC_NS};
};

}  // namespace systole
