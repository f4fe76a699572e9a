#include "sc_models/memory/sram_port.h"

#include <stdexcept>

namespace systole {

void SramPort::access(tlm::tlm_command command, const Block& block, void* buffer) {
  burst_.begin(command, static_cast<uint8_t*>(buffer), timing_only_);
  const bool dense = block.pitch_bytes == block.row_bytes;
  const auto run_bytes = static_cast<uint32_t>(block.row_bytes * (dense ? block.rows : 1));
  for (uint32_t run = 0; run < (dense ? 1 : block.rows); ++run) {
    burst_.add(block.address + run * block.pitch_bytes, run * run_bytes, run_bytes);
  }
  access(burst_);
}

void SramPort::access(Burst& burst) {
  if (burst.runs() == 0) return;
  tlm::tlm_generic_payload& payload = pool_.acquire();
  burst.describe(payload);
  tlm::tlm_phase phase = tlm::BEGIN_REQ;
  sc_core::sc_time delay = sc_core::SC_ZERO_TIME;
  const bool ok = socket->nb_transport_fw(payload, phase, delay) == tlm::TLM_COMPLETED &&
                  payload.is_response_ok() && burst.served();
  payload.release();
  if (!ok) throw std::logic_error(std::string(name()) + ": the SRAM refused an access");
}

void SramPort::peek(uint64_t address, uint32_t bytes, void* buffer) {
  prepare(untimed_, tlm::TLM_READ_COMMAND, address, static_cast<uint8_t*>(buffer), bytes);
  socket->transport_dbg(untimed_);
}

uint8_t* SramPort::direct(uint64_t address, uint64_t bytes) {
  if (!uses_dmi_) return nullptr;
  prepare(untimed_, tlm::TLM_WRITE_COMMAND, address, nullptr, 0);
  tlm::tlm_dmi dmi;
  const bool granted = socket->get_direct_mem_ptr(untimed_, dmi) && dmi.is_read_write_allowed() &&
                       address + bytes - 1 <= dmi.get_end_address();
  return granted ? dmi.get_dmi_ptr() + (address - dmi.get_start_address()) : nullptr;
}

}  // namespace systole
