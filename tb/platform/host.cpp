#include "tb/platform/host.h"

#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <stdexcept>

#include "sc_models/spec/device_config.h"
#include "sc_models/spec/registers.h"
#include "tb/platform/simulation_context.h"

namespace systole {
namespace {

using sc_core::SC_ZERO_TIME;

constexpr std::chrono::milliseconds kSliceWallTime{50};

/// A payload's pointer is not const, but no target may change the data of a write.
std::span<uint8_t> for_payload(std::span<const uint8_t> bytes) {
  return {const_cast<uint8_t*>(bytes.data()), bytes.size()};
}

[[noreturn]] void no_memory_at(uint64_t address) {
  throw std::runtime_error(fmt::format("no device memory at {:#x}", address));
}

void settle() {
  while (sc_core::sc_pending_activity_at_current_time()) SimulationContext::run(SC_ZERO_TIME);
}

}  // namespace

Host::Host(const sc_core::sc_module_name& name, bool timing_only)
    : sc_module(name), timing_only_(timing_only) {
  SC_METHOD(on_interrupt);
  sensitive << interrupt.pos();
  dont_initialize();
}

// NOLINTNEXTLINE(readability-convert-member-functions-to-static): a process is a member function.
void Host::on_interrupt() { sc_core::sc_pause(); }

Bus::Wake Host::wait_for_interrupt() {
  settle();
  if (!interrupt.read()) {
    if (!sc_core::sc_pending_activity()) return Wake::never;
    run_a_slice();
    settle();
  }
  return interrupt.read() ? Wake::interrupt : Wake::timeout;
}

void Host::run_a_slice() {
  const auto began = std::chrono::steady_clock::now();
  SimulationContext::run(std::max(slice_, sc_core::sc_time_to_pending_activity()));
  if (std::chrono::steady_clock::now() - began > kSliceWallTime) {
    slice_ = std::max(slice_ / 2, sc_core::sc_time(1, sc_core::SC_NS));
  } else if (!interrupt.read() && slice_.to_seconds() < 1) {
    slice_ *= 2;
  }
}

uint64_t Host::read_register(uint64_t offset) {
  return access_register(tlm::TLM_READ_COMMAND, offset, 0);
}

void Host::write_register(uint64_t offset, uint64_t value) {
  access_register(tlm::TLM_WRITE_COMMAND, offset, value);
}

uint64_t Host::access_register(tlm::tlm_command command, uint64_t offset, uint64_t value) {
  prepare(plain_, command, offset, reinterpret_cast<uint8_t*>(&value), kRegisterBytes);
  sc_core::sc_time delay = SC_ZERO_TIME;
  registers->b_transport(plain_, delay);
  if (plain_.is_response_ok()) return value;
  throw std::runtime_error(fmt::format("register {:#x}: {}", offset, plain_.get_response_string()));
}

void Host::read_memory(uint64_t address, std::span<uint8_t> bytes) {
  access_memory(tlm::TLM_READ_COMMAND, address, bytes);
}

void Host::write_memory(uint64_t address, std::span<const uint8_t> bytes) {
  access_memory(tlm::TLM_WRITE_COMMAND, address, for_payload(bytes));
}

void Host::access_memory(tlm::tlm_command command, uint64_t address, std::span<uint8_t> bytes) {
  for (size_t done = 0; done < bytes.size(); done += kStagingBytes) {
    const auto length = static_cast<uint32_t>(std::min(bytes.size() - done, kStagingBytes));
    prepare(plain_, command, address + done, &bytes[done], length);
    if (memory->transport_dbg(plain_) != length) no_memory_at(address + done);
  }
}

void Host::copy_from_memory(uint64_t address, std::span<uint8_t> bytes) {
  copy(tlm::TLM_READ_COMMAND, address, bytes);
}

void Host::copy_to_memory(uint64_t address, std::span<const uint8_t> bytes) {
  copy(tlm::TLM_WRITE_COMMAND, address, for_payload(bytes));
}

void Host::copy(tlm::tlm_command command, uint64_t address, std::span<uint8_t> bytes) {
  for (size_t done = 0; done < bytes.size(); done += kStagingBytes) {
    burst_.begin(command, &bytes[done], timing_only_);
    burst_.add(address + done, 0,
               static_cast<uint32_t>(std::min(bytes.size() - done, kStagingBytes)));
    tlm::tlm_generic_payload& payload = pool_.acquire();
    burst_.describe(payload);
    sc_core::sc_time delay = SC_ZERO_TIME;
    memory->b_transport(payload, delay);
    const bool ok = payload.is_response_ok();
    payload.release();
    if (!ok) no_memory_at(address + done);
    copy_seconds_ += delay.to_seconds();
  }
}

}  // namespace systole
