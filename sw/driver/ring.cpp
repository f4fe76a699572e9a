#include "sw/driver/ring.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstddef>
#include <utility>

namespace systole {
namespace {

std::string describe_command(uint64_t tag) {
  const auto opcode = static_cast<uint8_t>(tag);
  return fmt::format("command {}{}", tag >> 8, opcode == 0 ? "" : " (" + opcode_name(opcode) + ")");
}

}  // namespace

Ring::Ring(Bus& bus, const Buffer& memory, size_t cores)
    : bus_(bus),
      base_(memory.address),
      entries_(memory.bytes / kDescriptorBytes / cores),
      positions_(cores) {
  reset_device();
  for (size_t core = 0; core < cores; ++core) {
    bus_.write_register(reg::of_core(reg::kRingBase, core), address_of(core, 0));
    bus_.write_register(reg::of_core(reg::kRingEntries, core), entries_);
  }
  bus_.write_register(reg::kIrqEnable, irq::kAll);
}

uint64_t Ring::address_of(size_t core, uint64_t descriptor) const {
  return base_ + (core * entries_ + descriptor % entries_) * kDescriptorBytes;
}

void Ring::push(const Command& command, size_t core) {
  Position& position = positions_.at(core);
  const auto is_full = [&] {
    if (position.tail - position.head < entries_) return false;
    position.head = bus_.read_register(reg::of_core(reg::kRingHead, core));
    return position.tail - position.head == entries_;
  };
  if (is_full()) {
    ring_doorbells();
    while (is_full()) serve_interrupt();
  }
  bus_.write_memory(address_of(core, position.tail++), encode(command));
}

void Ring::ring_doorbells() {
  for (size_t core = 0; core < positions_.size(); ++core) {
    Position& position = positions_[core];
    if (std::exchange(position.rung, position.tail) == position.tail) continue;
    bus_.write_register(reg::of_core(reg::kDoorbell, core), position.tail);
  }
}

std::vector<Counters> Ring::wait() {
  ring_doorbells();
  for (uint64_t causes = 0; (causes & irq::kDone) == 0;) causes = serve_interrupt();
  sampled_macs_ = 0;
  return std::exchange(samples_, {});
}

void Ring::wait_for_barriers(size_t count) {
  ring_doorbells();
  while (samples_.size() < count) serve_interrupt();
}

uint64_t Ring::serve_interrupt() {
  Bus::Wake wake = Bus::Wake::timeout;
  while ((wake = bus_.wait_for_interrupt()) == Bus::Wake::timeout) {
    if (bus_.read_register(reg::kIrqEnable) == 0) fail(Fault::ring, "the device was reset");
    report_progress();
  }
  if (wake == Bus::Wake::never) {
    fail(Fault::deadlock, "the device went quiet without ending the submission");
  }

  const uint64_t causes = bus_.read_register(reg::kIrqStatus);
  bus_.write_register(reg::kIrqStatus, causes);
  if ((causes & irq::kFault) != 0) {
    const auto fault = static_cast<Fault>(bus_.read_register(reg::kFault));
    fail(fault, describe_fault(fault));
  }
  for (uint64_t waiting = bus_.read_register(reg::kSamples); waiting > 0; --waiting) {
    sampled_macs_ +=
        samples_.emplace_back(read_mirrored(bus_, reg::kCounters, kCounterFields)).macs;
    bus_.write_register(reg::kSamplePop, 1);
  }
  report_progress();
  return causes;
}

void Ring::report_progress() {
  if (!on_progress) return;
  const uint64_t running_macs = bus_.read_register(reg::kCounters + offsetof(Counters, macs));
  on_progress({samples_.size(), sampled_macs_ + running_macs});
}

std::string Ring::describe_fault(Fault fault) {
  const uint64_t other = bus_.read_register(reg::kFaultOther);
  const std::string where = positions_.size() == 1
                                ? "the device"
                                : fmt::format("core {}", bus_.read_register(reg::kFaultCore));
  return fmt::format("{} stopped at {}: {}{}", where,
                     describe_command(bus_.read_register(reg::kFaultCommand)),
                     kFaultTexts.at(static_cast<size_t>(fault)),
                     other == 0 ? "" : "; see " + describe_command(other));
}

void Ring::reset_device() {
  bus_.write_register(reg::kReset, 1);
  while (bus_.read_register(reg::kStatus) != static_cast<uint64_t>(Status::idle)) {
    if (bus_.wait_for_interrupt() == Bus::Wake::never) break;
  }
}

void Ring::restart() {
  reset_device();
  std::ranges::fill(positions_, Position());
  sampled_macs_ = 0;
  samples_.clear();
}

void Ring::fail(Fault fault, const std::string& message) {
  const size_t finished_layers = samples_.size() + bus_.read_register(reg::kSamples);
  restart();
  throw DeviceFault(fault, message, finished_layers);
}

}  // namespace systole
