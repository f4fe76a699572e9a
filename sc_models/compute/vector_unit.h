#pragma once

#include <algorithm>
#include <array>
#include <optional>
#include <utility>
#include <vector>

#include "sc_models/compute/convolver.h"
#include "sc_models/compute/engine.h"
#include "sc_models/numerics/vector_kernel.h"

namespace systole {

/// Runs one VECTOR or CONVOLVE at a time, on lanes that each do one operation a cycle. It has
/// its own port to the SRAM, so it works beside an engine.
class VectorUnit {
 public:
  explicit VectorUnit(const EngineContext& context);

  /// Forgets the program.
  void begin_submission();
  /// Counts the work that was done ahead of the barrier.
  void begin_layer() { counters_ += std::exchange(ahead_[0], std::exchange(ahead_[1], {})); }

  /// It takes a cycle, in which the lanes wait as for the port.
  void start(const VectorCode& code, Cycle now);
  /// Counts the work, but gives no cycle its cause: that depends on the engine too.
  void start(const Vector& vector, Cycle now);
  /// Likewise. A lane makes one sum at a time, with a multiply-add each cycle.
  void start(const Convolve& convolve, Cycle now);
  /// Of the running command's cycles from `from` up to `to`, those that wait for the SRAM's port.
  Cycle paused_cycles(Cycle from, Cycle to) const { return std::clamp(works_at_, from, to) - from; }
  Completions& finished() { return finished_; }

 private:
  /// Of the layer after so many barriers.
  Counters& counters_of(size_t ahead) { return ahead > 0 ? ahead_.at(ahead - 1) : counters_; }
  /// For `work` cycles, or as long as `port_bytes` take.
  void occupy(Cycle work, uint64_t port_bytes, Cycle now);
  /// On the SRAM's own bytes by DMI where it can, and otherwise on copies.
  void compute(const VectorProgram& program, const Vector& vector);

  VectorConfig config_;
  uint32_t port_bytes_per_cycle_;
  bool timing_only_;
  Counters& counters_;
  SramPort& sram_;
  Completions finished_;
  std::array<Counters, Vector::kMostAhead> ahead_;
  Cycle works_at_ = 0;
  std::array<uint32_t, VectorCode::kUnitWords> words_{};
  std::optional<VectorProgram> program_;  ///< Decoded by the first VECTOR that needs it.
  VectorKernel kernel_;
  Convolver convolver_;
  std::array<std::vector<uint8_t>, kMostVectorOperands> operand_copies_;
  std::vector<uint8_t> result_copy_;
};

}  // namespace systole
