#include "tb/cosim/core_bench.h"

#include <fmt/core.h>

#include <algorithm>

#include "sc_models/compute/array_pins.h"
#include "sc_models/spec/core_timing.h"

namespace systole {
namespace {

/// No command of the plan works for so long without a transfer.
constexpr uint64_t kHungCycles = 200'000;
constexpr uint64_t kSliceCycles = 3000;

}  // namespace

CoreOutcome CoreBench::run(const CoreProgram& program, uint64_t patience_cycles) {
  // What an abandoned run has in flight belongs to the same program.
  if (memory_.is_idle()) {
    memory_.reset();
    memory_.place(program.base, 3 * CoreProgram::kRegionBytes, CoreProgram::kRefused);
  }
  last_transfer_at_ = cycles_;
  gives_up_at_ = cycles_ + patience_cycles;
  CoreOutcome outcome = play(program, *this, [this] { return cycles_ >= gives_up_at_; });
  if (!outcome.has_ended) return outcome;
  if (!memory_.is_idle()) throw ArrayError("the submission ended with bursts in flight");
  for (const Extent& range : program.local) {
    outcome.local.resize(outcome.local.size() + range.bytes);
    core_.read_local(range.address, std::span(outcome.local).last(range.bytes));
    check_vector_port(range);
  }
  return outcome;
}

void CoreBench::reset() {
  core_.reset();
  memory_.reset();
  vector_cycles_left_ = 0;
}

void CoreBench::run_cycle() {
  CoordinationPins& alone = core_.coordination();
  alone.begin.set(alone.has_work.is_high());
  alone.pass.set(alone.barrier.is_high());
  alone.abandon.set(alone.quiet.is_high());
  VectorPins& vector = core_.vector();
  vector.done.set(vector_cycles_left_ == 1);
  vector.offer.ready.set(vector_cycles_left_ == 0 && random_.one_in(2));
  memory_.drive();

  core_.settle();
  if (vector_cycles_left_ > 0) --vector_cycles_left_;
  if (vector.offer.is_taken()) vector_cycles_left_ = random_.between(1, 20);
  if (memory_.observe() || alone.pass.is_high()) last_transfer_at_ = cycles_;
  core_.clock();
  ++cycles_;
}

uint64_t CoreBench::read_register(uint64_t offset) {
  uint64_t value = 0;
  core_.registers().read(offset, [&](uint64_t read) { value = read; });
  while (core_.registers().is_busy()) run_cycle();
  return value;
}

void CoreBench::write_register(uint64_t offset, uint64_t value) {
  core_.registers().write(offset, value);
  while (core_.registers().is_busy()) run_cycle();
}

void CoreBench::read_memory(uint64_t address, std::span<uint8_t> bytes) {
  std::ranges::copy(memory_.at(address, bytes.size()), bytes.begin());
}

void CoreBench::write_memory(uint64_t address, std::span<const uint8_t> bytes) {
  std::ranges::copy(bytes, memory_.at(address, bytes.size()).begin());
}

Bus::Wake CoreBench::wait_for_interrupt() {
  for (const uint64_t end = cycles_ + kSliceCycles; cycles_ < end; run_cycle()) {
    if (cycles_ >= gives_up_at_ || cycles_ - last_transfer_at_ > kHungCycles) return Wake::never;
    if (core_.interrupts()) return Wake::interrupt;
  }
  return Wake::timeout;
}

void CoreBench::check_vector_port(const Extent& range) {
  VectorPins& port = core_.vector();
  const size_t bytes = port.write_data.bytes().size();
  if (range.bytes < bytes) return;
  const uint64_t address =
      range.address + random_.between(0, static_cast<uint32_t>(range.bytes - bytes));
  const std::vector<uint8_t> data = random_.bytes(bytes);
  const std::vector<uint8_t> mask = random_.bytes(bytes / 8);
  std::vector<uint8_t> expected(bytes);
  core_.read_local(address, expected);
  for (size_t i = 0; i < bytes; ++i)
    expected[i] = (mask[i / 8] >> i % 8 & 1) != 0 ? data[i] : expected[i];

  const auto pulse = [&](RtlPort& pin, uint32_t cycles) {
    for (uint32_t cycle = 0; cycle < cycles; ++cycle) {
      pin.set(cycle == 0);
      run_cycle();
    }
  };
  port.write_address.set_value(address);
  port.write_data.set_bytes(data.data());
  port.write_mask.set_bytes(mask.data());
  pulse(port.write, kWriteCycles);
  port.read_address.set_value(address);
  pulse(port.read, kReadCycles);
  if (!std::ranges::equal(port.read_data.bytes(), expected))
    throw ArrayError(
        fmt::format("the vector unit's port does not read at {} what it wrote", address));
}

}  // namespace systole
