#include "tb/verilated/rtl_core.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cstring>
#include <stdexcept>
#include <utility>

#include "sc_models/base/arithmetic.h"
#include "sc_models/base/error.h"

namespace systole {

void RtlCore::for_each_word(uint64_t address, size_t bytes, const auto& visit) const {
  if (saturating_sum({address, bytes}) > local_bytes())
    throw std::out_of_range(
        fmt::format("{} bytes at {} are not all in local memory", bytes, address));
  const uint64_t sram_bytes = sram_config_.kib * kKiB;
  const uint64_t word_bytes = sram_config_.bank_bytes_per_cycle;
  const int word_shift = std::countr_zero(word_bytes);
  const int bank_shift = std::countr_zero(sram_config_.banks);
  for (size_t done = 0; done < bytes;) {
    const bool is_in_sram = address + done < sram_bytes;
    const uint64_t offset = address + done - (is_in_sram ? 0 : sram_bytes);
    const uint64_t word = offset >> word_shift;
    const uint64_t skipped = offset & (word_bytes - 1);
    uint8_t* ram = (is_in_sram ? sram_ : accumulators_)[word & (sram_config_.banks - 1)];
    const std::span part(&ram[(word >> bank_shift) * word_bytes + skipped],
                         std::min(word_bytes - skipped, bytes - done));
    visit(part, done);
    done += part.size();
  }
}

RtlCore::RtlCore(const std::filesystem::path& library, const CoreParameters& parameters,
                 const RtlRun& run)
    : sram_config_(parameters.sram),
      model_(library, parameters.top(), run),
      sram_(find_rams("u_sram", sram_config_.kib * kKiB)),
      accumulators_(find_rams("g_acc.u_acc", sram_config_.acc_kib * kKiB)) {
  for (const auto& [name, bits] : parameters.top().port_bits) {
    const bool is_kept = name == "clk_i" || name == "capabilities_i" || name == "launch_cycles_i";
    if (name.ends_with('i') && !is_kept) inputs_.push_back(name);
  }
  strap({}, 0);
  model_.check_assertions(false);  // Registers start with random bits.
  reset();
  model_.check_assertions(true);
  // Only now, since what the registers started with may have written some.
  for_each_word(0, local_bytes(),
                [](std::span<uint8_t> word, size_t /*done*/) { std::ranges::fill(word, 0); });
  model_.begin_coverage();
}

RtlCore::Rams RtlCore::find_rams(const std::string& instance, uint64_t bytes) const {
  const uint64_t word_bytes = sram_config_.bank_bytes_per_cycle;
  const uint64_t rows = ceil_div(bytes, word_bytes * sram_config_.banks);
  Rams rams(rows == 0 ? 0 : sram_config_.banks);
  for (size_t bank = 0; bank < rams.size(); ++bank) {
    const std::string scope =
        fmt::format("{}.u_local_memory.g_bank[{}].{}", CoreParameters::kModule, bank, instance);
    const std::span words = model_.public_variable(scope, "words_q");
    if (words.size() != rows * word_bytes) {
      throw InputError(
          fmt::format("the vector unit's model reaches local memory as {}.words_q, which must be "
                      "{} words of {} bytes and public to Verilator, as in systole_ram.sv",
                      scope, rows, word_bytes));
    }
    rams[bank] = words.data();
  }
  return rams;
}

void RtlCore::strap(const Capabilities& capabilities, uint64_t launch_cycles) {
  static_assert(sizeof(Capabilities) == sizeof(uint64_t) * kCapabilityFields.size());
  model_.port("capabilities_i").set_bytes(&capabilities);
  model_.port("launch_cycles_i").set_value(launch_cycles);
}

void RtlCore::reset() {
  constexpr int kResetCycles = 4;
  registers_.reset();
  for (const std::string& name : inputs_) model_.port(name).clear();
  for (int cycle = 0; cycle < kResetCycles; ++cycle) {
    settle();
    clock();
  }
  model_.port("rst_ni").set(true);
}

void RtlCore::settle() {
  registers_.drive();
  model_.step(false);
}

void RtlCore::clock() {
  registers_.observe();
  model_.step(true);
}

void RtlCore::look_ahead(const std::function<void()>& ask) {
  model_.save();
  RegisterMaster::Queue waiting = registers_.rehearse();
  ask();
  while (registers_.is_busy()) {
    settle();
    const bool takes_beat = memory_.r.is_taken();
    const bool takes_response = memory_.b.is_taken();
    clock();
    if (takes_beat) memory_.r.valid.clear();
    if (takes_response) memory_.b.valid.clear();
    vector_.done.clear();
    vector_.counts.clear();
    coordination_.end_pulses();
  }
  registers_.resume(std::move(waiting));
  model_.restore();
}

uint64_t RtlCore::local_bytes() const {
  return (uint64_t{sram_config_.kib} + sram_config_.acc_kib) * kKiB;
}

void RtlCore::read_local(uint64_t address, std::span<uint8_t> bytes) const {
  for_each_word(address, bytes.size(), [&](std::span<uint8_t> word, size_t done) {
    std::memcpy(&bytes[done], word.data(), word.size());
  });
}

void RtlCore::write_local(uint64_t address, std::span<const uint8_t> bytes) {
  for_each_word(address, bytes.size(), [&](std::span<uint8_t> word, size_t done) {
    std::memcpy(word.data(), &bytes[done], word.size());
  });
}

}  // namespace systole
