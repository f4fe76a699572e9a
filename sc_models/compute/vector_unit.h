#pragma once

#include <array>
#include <optional>
#include <vector>

#include "sc_models/compute/engine.h"
#include "sc_models/numerics/vector_kernel.h"

namespace systole {

/// Runs its program for each VECTOR, one after another, on lanes that each do one operation a
/// cycle.
class VectorUnit {
 public:
  explicit VectorUnit(const EngineContext& context);

  /// Forgets the program.
  void begin_submission();
  /// It ends with the VECTOR before it, or at once.
  void start(const VectorCode& code, Cycle now);
  /// Counts each cycle from the command's turn to its end as compute or `sram`.
  void start(const Vector& vector, Cycle now);

 private:
  /// On the SRAM's own bytes by DMI where it can, and otherwise on copies.
  void compute(const VectorProgram& program, const Vector& vector);
  void finish(Cycle now, Cycle cycles, Fault fault = Fault::none);

  VectorConfig config_;
  uint32_t port_bytes_per_cycle_;
  bool timing_only_;
  Counters& counters_;
  SramPort& sram_;
  Completions& finished_;
  Cycle free_at_ = 0;
  std::array<uint32_t, VectorCode::kUnitWords> words_{};
  std::optional<VectorProgram> program_;  ///< Decoded by the first VECTOR that needs it.
  VectorKernel kernel_;
  std::array<std::vector<uint8_t>, kMostVectorOperands> operand_copies_;
  std::vector<uint8_t> result_copy_;
};

}  // namespace systole
