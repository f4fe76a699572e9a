#include "tb/platform/thread_host.h"

#include <fmt/core.h>

#include <algorithm>
#include <stdexcept>

#include "sc_models/spec/device_config.h"
#include "sc_models/spec/registers.h"
#include "sc_models/tlm/burst.h"

namespace systole {
namespace {

void transport(tlm_utils::simple_initiator_socket<ThreadHostBody>& socket, tlm::tlm_command command,
               uint64_t address, const void* data, size_t bytes) {
  // A payload's pointer is not const, but no target may change the data of a write.
  auto* buffer = static_cast<uint8_t*>(const_cast<void*>(data));
  tlm::tlm_generic_payload payload;
  for (size_t done = 0; done < bytes; done += kStagingBytes) {
    prepare(payload, command, address + done, buffer + done,
            static_cast<uint32_t>(std::min(bytes - done, kStagingBytes)));
    sc_core::sc_time delay = sc_core::SC_ZERO_TIME;
    socket->b_transport(payload, delay);
    if (!payload.is_response_ok()) {
      throw std::runtime_error(fmt::format("{} at {:#x}: {}", socket.name(), address + done,
                                           payload.get_response_string()));
    }
    sc_core::wait(delay);
  }
}

}  // namespace

uint64_t ThreadHostBody::read_register(uint64_t offset) {
  uint64_t value = 0;
  transport(to_registers, tlm::TLM_READ_COMMAND, offset, &value, kRegisterBytes);
  return value;
}

void ThreadHostBody::write_register(uint64_t offset, uint64_t value) {
  transport(to_registers, tlm::TLM_WRITE_COMMAND, offset, &value, kRegisterBytes);
}

void ThreadHostBody::read_memory(uint64_t address, std::span<uint8_t> bytes) {
  transport(to_memory, tlm::TLM_READ_COMMAND, address, bytes.data(), bytes.size());
}

void ThreadHostBody::write_memory(uint64_t address, std::span<const uint8_t> bytes) {
  transport(to_memory, tlm::TLM_WRITE_COMMAND, address, bytes.data(), bytes.size());
}

Bus::Wake ThreadHostBody::wait_for_interrupt() {
  if (!interrupt.read()) wait(sc_core::sc_time(10, sc_core::SC_US), interrupt.posedge_event());
  if (interrupt.read()) return Wake::interrupt;
  return sc_core::sc_pending_activity() ? Wake::timeout : Wake::never;
}

}  // namespace systole
