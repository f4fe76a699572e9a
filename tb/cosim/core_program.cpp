#include "tb/cosim/core_program.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>

#include "sw/driver/ring.h"

namespace systole {
namespace {

/// No timing changes these. A load that passes a barrier moves the others to another sample.
constexpr std::array kOfEachSample{&Counters::macs,          &Counters::mapped_pes,
                                   &Counters::offered_pes,   &Counters::engine_bytes,
                                   &Counters::store_bytes,   &Counters::store_bus_cycles,
                                   &Counters::clipped_values};
constexpr std::array kOfAllSamples{
    &Counters::load_bytes,       &Counters::on_chip_bytes,    &Counters::descriptor_bytes,
    &Counters::scale_operations, &Counters::load_bus_cycles,  &Counters::stall_launch,
    &Counters::bank_bytes,       &Counters::bank_busy_cycles, &Counters::engine_port_cycles};
/// These need the same memory around both.
constexpr std::array kOfTime{
    &Counters::cycles,      &Counters::compute_cycles, &Counters::bubble_cycles,
    &Counters::stall_sram,  &Counters::stall_drain,    &Counters::stall_load,
    &Counters::stall_store, &Counters::stall_command,  &Counters::stall_barrier};
constexpr uint64_t kMostErrorCycles = 20;
constexpr uint64_t kMostErrorPercent = 3;

class Player {
 public:
  Player(const CoreProgram& program, Bus& bus, const std::function<bool()>& is_overdue)
      : program_(program), bus_(bus), is_overdue_(is_overdue) {}

  CoreOutcome play() {
    if (!reset()) return outcome_;
    bus_.write_memory(program_.base, program_.data);
    bus_.write_register(reg::kRingBase, program_.ring_base);
    bus_.write_register(reg::kRingEntries, program_.ring_entries);
    bus_.write_register(reg::kDmaLimit, program_.dma_limit);
    bus_.write_register(reg::kIrqEnable, irq::kAll & ~(program_.has_lazy_host ? irq::kSample : 0));
    for (bool goes_on = true; goes_on && !outcome_.has_ended;) {
      fill_ring();
      goes_on = serve(wait());
    }
    outcome_.status = static_cast<Status>(bus_.read_register(reg::kStatus));
    outcome_.fault = static_cast<Fault>(bus_.read_register(reg::kFault));
    outcome_.fault_command = bus_.read_register(reg::kFaultCommand);
    outcome_.fault_other = bus_.read_register(reg::kFaultOther);
    outcome_.outputs.resize(CoreProgram::kRegionBytes);
    bus_.read_memory(program_.outputs(), outcome_.outputs);
    return outcome_;
  }

 private:
  Bus::Wake wait() { return is_overdue_() ? Bus::Wake::never : bus_.wait_for_interrupt(); }

  bool reset() {
    bus_.write_register(reg::kIrqEnable, 0);
    bus_.write_register(reg::kReset, 1);
    for (bool is_quiet = false; bus_.read_register(reg::kStatus) != 0;) {
      if (is_quiet) return false;
      is_quiet = wait() == Bus::Wake::never;
    }
    return true;
  }

  /// A ring that is at fault gets its doorbell all the same.
  void fill_ring() {
    const uint64_t entries = std::max<uint64_t>(program_.ring_entries, 1);
    const uint64_t end = std::min<uint64_t>(bus_.read_register(reg::kRingHead) + entries,
                                            program_.descriptors.size());
    if (written_ >= end) return;
    for (; written_ < end; ++written_) {
      if (program_.ring_base >= CoreProgram::kRefused) continue;
      bus_.write_memory(program_.ring_base + written_ % entries * kDescriptorBytes,
                        program_.descriptors[written_]);
    }
    bus_.write_register(reg::kDoorbell, written_);
  }

  /// False if nothing more can happen.
  bool serve(Bus::Wake wake) {
    const uint64_t causes = bus_.read_register(reg::kIrqStatus);
    bus_.write_register(reg::kIrqStatus, causes);
    outcome_.interrupts |= causes;
    outcome_.has_ended = (causes & (irq::kDone | irq::kFault)) != 0;
    if (program_.has_lazy_host && wake == Bus::Wake::interrupt && !outcome_.has_ended) return true;
    const uint64_t samples = bus_.read_register(reg::kSamples);
    for (uint64_t i = 0; i < std::min<uint64_t>(samples, kSampleSlots); ++i) {
      outcome_.samples.push_back(read_mirrored(bus_, reg::kCounters, kCounterFields));
      bus_.write_register(reg::kSamplePop, 1);
    }
    return (wake != Bus::Wake::never || samples > 0) &&
           outcome_.samples.size() <= program_.descriptors.size();
  }

  const CoreProgram& program_;
  Bus& bus_;
  const std::function<bool()>& is_overdue_;
  CoreOutcome outcome_;
  uint64_t written_ = 0;
};

std::string verdict_of(const CoreOutcome& outcome) {
  if (!outcome.has_ended) return "no end";
  const auto code = static_cast<size_t>(outcome.fault);
  const auto command = [](uint64_t tag) {
    return fmt::format("{} at {}", opcode_name(static_cast<uint8_t>(tag)), tag >> 8);
  };
  return fmt::format("status {} and fault {} ({}, {})", static_cast<int>(outcome.status),
                     code < kFaultNames.size() ? kFaultNames[code] : "unknown",
                     command(outcome.fault_command), command(outcome.fault_other));
}

std::string byte_difference(std::string_view place, const std::vector<uint8_t>& model,
                            const std::vector<uint8_t>& rtl) {
  const auto [expected, found] = std::ranges::mismatch(model, rtl);
  if (expected == model.end()) return "";
  return fmt::format("byte {} of {} is {:#04x} in the RTL and {:#04x} in the model",
                     expected - model.begin(), place, *found, *expected);
}

std::string count_difference(const Counters& model, const Counters& rtl, const auto& members,
                             uint64_t slack = 0) {
  for (const auto member : members) {
    if (model.*member <= rtl.*member + slack && rtl.*member <= model.*member + slack) continue;
    return fmt::format("{} is {} in the RTL and {} in the model",
                       std::ranges::find(kCounterFields, member, &CounterField::member)->name,
                       rtl.*member, model.*member);
  }
  return "";
}

std::string sample_difference(const Counters& model, const Counters& rtl) {
  uint64_t parts = 0;
  for (const CounterField& field : kCounterFields)
    parts += is_part_of_cycles(field) ? rtl.*field.member : 0;
  if (parts != rtl.cycles)
    return fmt::format("compute and stalls come to {} of the RTL's {} cycles", parts, rtl.cycles);
  return count_difference(model, rtl, kOfEachSample);
}

}  // namespace

Counters CoreOutcome::total() const {
  Counters all;
  for (const Counters& sample : samples) all += sample;
  return all;
}

CoreOutcome play(const CoreProgram& program, Bus& bus, const std::function<bool()>& is_overdue) {
  return Player(program, bus, is_overdue).play();
}

std::string difference_between(const CoreOutcome& model, const CoreOutcome& rtl) {
  if (verdict_of(model) != verdict_of(rtl))
    return fmt::format("the RTL has {}, and the model {}", verdict_of(rtl), verdict_of(model));
  if (model.fault != Fault::none) return "";
  if (model.interrupts != rtl.interrupts) {
    return fmt::format("the RTL raised the interrupts {:#b}, and the model {:#b}", rtl.interrupts,
                       model.interrupts);
  }
  if (model.samples.size() != rtl.samples.size()) {
    return fmt::format("the RTL took {} samples, and the model {}", rtl.samples.size(),
                       model.samples.size());
  }
  std::string found = byte_difference("local memory", model.local, rtl.local);
  if (found.empty()) found = byte_difference("the outputs", model.outputs, rtl.outputs);
  for (size_t i = 0; found.empty() && i < model.samples.size(); ++i)
    found = sample_difference(model.samples[i], rtl.samples[i]);
  return found.empty() ? count_difference(model.total(), rtl.total(), kOfAllSamples) : found;
}

std::string difference_in_time(const CoreOutcome& model, const CoreOutcome& rtl) {
  const auto difference = [](const Counters& modelled, const Counters& own) {
    const uint64_t slack = std::max(kMostErrorCycles, own.cycles * kMostErrorPercent / 100);
    return count_difference(modelled, own, kOfTime, slack);
  };
  // Many short samples could each be within their bound, and the whole not.
  std::string found = difference(model.total(), rtl.total());
  for (size_t i = 0; found.empty() && i < model.samples.size(); ++i)
    found = difference(model.samples[i], rtl.samples[i]);
  return found;
}

std::string describe(const Descriptor& descriptor) {
  const std::vector<std::vector<DescriptorField>> layouts = action_layouts();
  std::string text = opcode_name(descriptor[0]);
  if (descriptor[0] == 0 || descriptor[0] > layouts.size()) return text;
  for (const DescriptorField& field : layouts[descriptor[0] - 1]) {
    const auto bytes = std::span(descriptor).subspan(field.offset, field.bytes);
    if (std::ranges::all_of(bytes, [](uint8_t byte) { return byte == 0; })) continue;
    const size_t step = field.bytes <= sizeof(uint64_t) ? field.bytes : sizeof(uint32_t);
    for (size_t at = 0; at < field.bytes; at += step) {
      uint64_t value = 0;
      std::memcpy(&value, &bytes[at], step);
      text += at == 0 ? fmt::format(" {}={}", field.name, value) : fmt::format(",{}", value);
    }
  }
  return text;
}

}  // namespace systole
