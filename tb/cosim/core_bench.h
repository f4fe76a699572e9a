#pragma once

#include "tb/cosim/axi_memory.h"
#include "tb/cosim/core_program.h"
#include "tb/verilated/rtl_core.h"

namespace systole {

/// An RTL core on its own, as a host sees it. Its memory is an AxiMemory, and its vector unit takes
/// any command for a random time and does nothing. Time passes only within these calls, which throw
/// ArrayError when the core breaks a rule.
class CoreBench : public Bus {
 public:
  CoreBench(RtlCore& core, Random& random, Bins& bins)
      : core_(core), random_(random), memory_(core.memory(), random, bins) {}

  /// As play(), with the local memory that it leaves. The host walks away after `patience_cycles`.
  CoreOutcome run(const CoreProgram& program, uint64_t patience_cycles);
  /// By its pin, and the memory with it.
  void reset();
  AxiMemory& memory() { return memory_; }
  uint64_t cycles() const { return cycles_; }

  uint64_t read_register(uint64_t offset) override;
  void write_register(uint64_t offset, uint64_t value) override;
  void read_memory(uint64_t address, std::span<uint8_t> bytes) override;
  void write_memory(uint64_t address, std::span<const uint8_t> bytes) override;
  Wake wait_for_interrupt() override;

 private:
  void run_cycle();
  /// Writes some bytes at an address through the vector unit's port, and reads them back.
  void check_vector_port(const Extent& range);

  RtlCore& core_;
  Random& random_;
  AxiMemory memory_;
  uint64_t cycles_ = 0, last_transfer_at_ = 0, gives_up_at_ = 0;
  uint32_t vector_cycles_left_ = 0;
};

}  // namespace systole
