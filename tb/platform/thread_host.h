#pragma once

#include <tlm_utils/simple_initiator_socket.h>

#include <systemc>

#include "sc_models/tlm/links.h"
#include "sw/driver/bus.h"

namespace systole {

/// All of a ThreadHost but its two sockets.
class ThreadHostBody : public sc_core::sc_module, public Bus {
 public:
  sc_core::sc_in<bool> interrupt{"interrupt"};

  uint64_t read_register(uint64_t offset) override;
  void write_register(uint64_t offset, uint64_t value) override;
  void read_memory(uint64_t address, std::span<uint8_t> bytes) override;
  void write_memory(uint64_t address, std::span<const uint8_t> bytes) override;
  Wake wait_for_interrupt() override;

 protected:
  explicit ThreadHostBody(const sc_core::sc_module_name& name) : sc_module(name) {}

  tlm_utils::simple_initiator_socket<ThreadHostBody> to_registers{"to_registers"};
  tlm_utils::simple_initiator_socket<ThreadHostBody> to_memory{"to_memory"};
};

/// The driver's Bus for software that runs in an SC_THREAD of your own platform. Every access is a
/// blocking transport, and waits for the time that it takes. One that is refused throws.
template <unsigned MemoryBits = 32, unsigned RegisterBits = MemoryBits>
class BasicThreadHost : public ThreadHostBody {
 public:
  tlm::tlm_initiator_socket<RegisterBits> registers{"registers"};
  /// Must see the memory at the addresses that the device does.
  tlm::tlm_initiator_socket<MemoryBits> memory{"memory"};

  explicit BasicThreadHost(const sc_core::sc_module_name& name) : ThreadHostBody(name) {
    expose_socket(to_registers, registers);
    expose_socket(to_memory, memory);
  }
};

using ThreadHost = BasicThreadHost<>;

}  // namespace systole
