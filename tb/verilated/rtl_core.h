#pragma once

#include <filesystem>
#include <functional>
#include <span>
#include <vector>

#include "sc_models/spec/capabilities.h"
#include "tb/verilated/core_parameters.h"
#include "tb/verilated/core_pins.h"
#include "tb/verilated/register_master.h"

namespace systole {

/// One Verilated core. A cycle is: drive the inputs, settle(), read the outputs, clock(). Outputs
/// that come from registers show the next cycle's values from clock() on. It throws ArrayError when
/// an assertion fails.
class RtlCore {
 public:
  /// `library` comes from verilate(), for these parameters and this format of waves. The core has
  /// been reset, and its local memory is zero. Throws InputError if that cannot be found.
  RtlCore(const std::filesystem::path& library, const CoreParameters& parameters,
          const RtlRun& run = {});
  RtlCore(const RtlCore&) = delete;
  RtlCore& operator=(const RtlCore&) = delete;

  /// They stay through a reset.
  void strap(const Capabilities& capabilities, uint64_t launch_cycles);
  /// Takes a few cycles, and leaves every other input at 0.
  void reset();

  MemoryPins& memory() { return memory_; }
  VectorPins& vector() { return vector_; }
  CoordinationPins& coordination() { return coordination_; }
  const CoordinationPins& coordination() const { return coordination_; }
  RegisterMaster& registers() { return registers_; }
  bool interrupts() const { return irq_.is_high(); }

  void settle();
  void clock();

  /// Makes register accesses in no time. The core runs on from the inputs that it has, with no
  /// further ones, until those that wait and those that `ask` adds have been answered. Then it is
  /// put back as it was, and those that waited wait again. Not for a core that counts coverage.
  void look_ahead(const std::function<void()>& ask);

  /// Both take no time. The bytes must lie within local memory.
  void read_local(uint64_t address, std::span<uint8_t> bytes) const;
  void write_local(uint64_t address, std::span<const uint8_t> bytes);
  uint64_t local_bytes() const;

  /// Runs the RTL's `final` blocks, whose assertions may fail too. No cycle may follow.
  void finish() { model_.finish(); }
  CodeCoverage coverage() const { return model_.coverage(); }

 private:
  /// The words of each bank.
  using Rams = std::vector<uint8_t*>;

  Rams find_rams(const std::string& instance, uint64_t bytes) const;
  /// Calls `visit(bytes in a RAM, bytes before them)` for what a range has in each word.
  void for_each_word(uint64_t address, size_t bytes, const auto& visit) const;

  SramConfig sram_config_;
  std::vector<std::string> inputs_;  ///< But for the clock and the straps.
  VerilatedModel model_;
  MemoryPins memory_{model_};
  VectorPins vector_{model_};
  CoordinationPins coordination_{model_};
  RegisterMaster registers_{model_};
  RtlPort irq_ = model_.port("irq_o");
  Rams sram_, accumulators_;
};

}  // namespace systole
