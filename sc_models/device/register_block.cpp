#include "sc_models/device/register_block.h"

#include <algorithm>
#include <cstring>
#include <utility>

namespace systole {
namespace {

using sc_core::sc_time;

constexpr uint64_t kHalfBytes = kRegisterBytes / 2;
constexpr uint64_t kLowHalf = 0xFFFFFFFF;

template <typename Record>
std::optional<uint64_t> read_mirror(const Record& record, const auto& fields, uint64_t offset) {
  const uint64_t index = offset / kRegisterBytes;
  if (index >= fields.size()) return std::nullopt;
  return record.*fields[index].member;
}

bool allows(uint64_t offset, tlm::tlm_command command) {
  const auto* found = std::ranges::find(kRegisters, offset, &Register::offset);
  const Access access = found == kRegisters.end() ? Access::read : found->access;
  return access != (command == tlm::TLM_READ_COMMAND ? Access::write : Access::read);
}

/// What a write to one half means for the whole register, if anything. Only the ring's place and
/// size have a high half to set, so the two may come in either order, and nothing acts twice.
std::optional<uint64_t> with_half(uint64_t offset, bool is_high, uint64_t present, uint64_t half) {
  if (offset == reg::kRingBase || offset == reg::kRingEntries) {
    return is_high ? half << 32 | (present & kLowHalf) : (present & ~kLowHalf) | half;
  }
  if (is_high) return std::nullopt;
  // The doorbell only rises, so it carries by itself.
  return offset == reg::kDoorbell ? present + ((half - present) & kLowHalf) : half;
}

}  // namespace

RegisterBlock::RegisterBlock(const sc_core::sc_module_name& name, const Capabilities& capabilities,
                             Scheduler& scheduler, const CounterBlock& counters)
    : sc_module(name),
      capabilities_(capabilities),
      alarm_(scheduler, [this](Cycle now) { tick(now); }),
      counters_(counters),
      rings_(capabilities.cores) {
  socket.register_b_transport(this, &RegisterBlock::b_transport);
  socket.register_nb_transport_fw(this, &RegisterBlock::nb_transport);
  socket.register_transport_dbg(this, &RegisterBlock::transport_dbg);
  SC_METHOD(drive_interrupt);
  sensitive << irq_changed_;
}

void RegisterBlock::b_transport(tlm::tlm_generic_payload& payload, sc_time& delay) {
  payload.set_response_status(access(payload, delay));
}

tlm::tlm_sync_enum RegisterBlock::nb_transport(tlm::tlm_generic_payload& payload,
                                               tlm::tlm_phase& /*phase*/, sc_time& delay) {
  payload.set_response_status(access(payload, delay));
  return tlm::TLM_COMPLETED;
}

unsigned RegisterBlock::transport_dbg(tlm::tlm_generic_payload& payload) {
  const std::optional<uint64_t> value = read(decode(payload.get_address()));
  if (!payload.is_read() || !value) return 0;
  const uint64_t skipped = payload.get_address() % kRegisterBytes;
  const uint64_t rest = *value >> 8 * skipped;
  const uint64_t bytes = std::min<uint64_t>(payload.get_data_length(), kRegisterBytes - skipped);
  std::memcpy(payload.get_data_ptr(), &rest, bytes);
  return static_cast<unsigned>(bytes);
}

tlm::tlm_response_status RegisterBlock::access(tlm::tlm_generic_payload& payload,
                                               const sc_time& delay) {
  const Address address = decode(payload.get_address());
  const std::optional<uint64_t> present = read(address);
  const uint64_t bytes = payload.get_data_length();
  if ((bytes != kRegisterBytes && bytes != kHalfBytes) || payload.get_streaming_width() < bytes) {
    return tlm::TLM_BURST_ERROR_RESPONSE;
  }
  if (!present || payload.get_address() % bytes != 0) return tlm::TLM_ADDRESS_ERROR_RESPONSE;
  if (payload.get_byte_enable_ptr() != nullptr) return tlm::TLM_BYTE_ENABLE_ERROR_RESPONSE;
  if (payload.get_command() == tlm::TLM_IGNORE_COMMAND) return tlm::TLM_OK_RESPONSE;
  if (!allows(address.offset, payload.get_command())) return tlm::TLM_COMMAND_ERROR_RESPONSE;

  uint64_t value = 0;
  if (payload.is_read()) {
    value = bytes == kHalfBytes ? read_half(payload.get_address(), *present) : *present;
    std::memcpy(payload.get_data_ptr(), &value, bytes);
  } else if (!is_held_) {
    std::memcpy(&value, payload.get_data_ptr(), bytes);
    const std::optional<uint64_t> whole =
        bytes == kHalfBytes ? with_half(address.offset, payload.get_address() % kRegisterBytes != 0,
                                        *present, value)
                            : value;
    if (whole) write(address, *whole, delay);
  }
  return tlm::TLM_OK_RESPONSE;
}

uint64_t RegisterBlock::read_half(uint64_t address, uint64_t present) {
  if (address % kRegisterBytes == 0) {
    latch_ = {address + kHalfBytes, present};
    return present;
  }
  return (std::exchange(latch_.address, 0) == address ? latch_.value : present) >> 32;
}

RegisterBlock::Address RegisterBlock::decode(uint64_t address) {
  const uint64_t core =
      address < reg::kRingBase ? 0 : (address - reg::kRingBase) / reg::kCoreStride;
  return {address - address % kRegisterBytes - core * reg::kCoreStride, core};
}

std::optional<uint64_t> RegisterBlock::read(Address address) const {
  if (address.core >= rings_.size()) return std::nullopt;
  const RingRegisters& ring = rings_[address.core];
  const uint64_t offset = address.offset;
  switch (offset) {
    // clang-format off
    case reg::kId:           return kDeviceId;
    case reg::kStatus:       return static_cast<uint64_t>(status_);
    case reg::kIrqStatus:    return irq_status_;
    case reg::kIrqEnable:    return irq_enable_;
    case reg::kDmaLimit:     return dma_limit_;
    case reg::kCoreLimit:    return core_limit_;
    case reg::kSamples:      return samples_.size();
    case reg::kFault:        return static_cast<uint64_t>(fault_.fault);
    case reg::kFaultCommand: return fault_.command;
    case reg::kFaultOther:   return fault_.other;
    case reg::kFaultCore:    return fault_.core;
    case reg::kRingBase:     return ring.base;
    case reg::kRingEntries:  return ring.entries;
    case reg::kRingHead:     return ring.head;
    case reg::kDoorbell:     return ring.doorbell;
    case reg::kReset:
    case reg::kSamplePop:    return 0;
    default:                 break;
      // clang-format on
  }
  if (offset < reg::kCapabilities) return std::nullopt;
  if (offset < reg::kCounters) {
    return read_mirror(capabilities_, kCapabilityFields, offset - reg::kCapabilities);
  }
  return read_mirror(samples_.empty() ? counters_.running() : samples_.front(), kCounterFields,
                     offset - reg::kCounters);
}

void RegisterBlock::write(Address address, uint64_t value, const sc_time& delay) {
  const auto post = [&] { posted_.push_back({alarm_.wake_after(delay), address, value}); };
  RingRegisters& ring = rings_[address.core];
  latch_ = {};
  switch (address.offset) {
    case reg::kReset:
      status_ == Status::running ? post() : reset();
      break;
    case reg::kIrqStatus:
      irq_status_ &= ~value;
      break;
    case reg::kDmaLimit:
      dma_limit_ = value;
      break;
    case reg::kCoreLimit:
      core_limit_ = value;
      break;
    case reg::kIrqEnable:
      irq_enable_ = value & irq::kAll;
      break;
    case reg::kSamplePop:
      if (!has_space_for_sample()) post();
      if (!samples_.empty()) samples_.pop_front();
      break;
    case reg::kRingBase:
      ring.base = value;
      break;
    case reg::kRingEntries:
      ring.entries = value;
      break;
    default:
      ring.doorbell = value;
      post();
  }
  irq_changed_.notify(delay);
}

void RegisterBlock::hold_in_reset(bool is_held) {
  is_held_ = is_held;
  if (!is_held) return;
  irq_enable_ = dma_limit_ = core_limit_ = 0;
  for (RingRegisters& ring : rings_) ring.base = ring.entries = 0;
  write({reg::kReset}, 1, sc_core::SC_ZERO_TIME);
}

void RegisterBlock::tick(Cycle now) {
  while (!posted_.empty() && posted_.front().at <= now) {
    const auto [at, address, value] = posted_.front();
    posted_.pop_front();
    if (address.offset == reg::kDoorbell) rings_[address.core].tail = value;
    if (address.offset == reg::kReset) {
      reset_requested_ = true;
      if (status_ != Status::running) reset();
    }
    on_write(address.core, now);
  }
  if (!posted_.empty()) alarm_.wake_at(posted_.front().at);
}

void RegisterBlock::advance_head(size_t core, uint64_t descriptors) {
  RingRegisters& ring = rings_[core];
  const uint64_t quarter = std::max<uint64_t>(ring.entries / 4, 1);
  if (ring.head % quarter + descriptors >= quarter) raise(irq::kRingSpace);
  ring.head += descriptors;
}

void RegisterBlock::push_sample(const Counters& sample) {
  samples_.push_back(sample);
  raise(irq::kSample);
}

void RegisterBlock::end_submission(const FaultReport& report) {
  fault_ = report;
  status_ = report.fault == Fault::none ? Status::idle : Status::faulted;
  raise(report.fault == Fault::none ? irq::kDone : irq::kFault);
  if (reset_requested_) reset();
}

void RegisterBlock::reset() {
  status_ = Status::idle;
  fault_ = {};
  irq_status_ = 0;
  for (RingRegisters& ring : rings_) ring.head = ring.tail = ring.doorbell = 0;
  reset_requested_ = false;
  ++resets_;
  samples_.clear();
  posted_.clear();
  irq_changed_.notify(sc_core::SC_ZERO_TIME);
}

void RegisterBlock::raise(uint64_t causes) {
  irq_status_ |= causes;
  irq_changed_.notify(sc_core::SC_ZERO_TIME);
}

}  // namespace systole
