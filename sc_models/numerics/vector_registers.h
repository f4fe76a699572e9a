#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <vector>

#include "sc_models/numerics/loop_nest.h"
#include "sc_models/numerics/vector_lanes.h"

namespace systole {

/// Holds a program's values for one tile of its loop, as dense arrays of FP32 in the tile's order,
/// and moves them from the operands and to the result.
class VectorRegisters {
 public:
  /// Both must last until the run ends. No tile may have more than `most_points`.
  void begin(const VectorProgram& program, const VectorArgs& args, size_t most_points);

  /// Runs every instruction but the last, and returns that one's arguments.
  LaneArguments evaluate(const LoopNest& tile);
  /// For the last instruction.
  float* results() { return array(program_->code.size() - 1 + kFirstResult); }
  /// Scales and rounds `values`, and writes them to the result. It may change results().
  void write(const LoopNest& tile, const float* values);
  /// Moves an operand's elements to the result as they are.
  void copy_bits(const LoopNest& tile, size_t operand);
  /// Runs all of a program of integers without rounding, and writes its result.
  void compute_integers(const LoopNest& tile);
  /// Of the values that this run has written.
  uint64_t clipped() const { return clipped_; }

 private:
  /// What an operand's array holds. One that is broadcast often holds what the next tile needs.
  struct Held {
    uint64_t offset = 0;
    std::array<uint64_t, 2 * kMostVectorAxes> sizes_and_strides{};
    bool operator==(const Held&) const = default;
  };

  size_t place_of(size_t source) const;
  float* array(size_t source);
  LaneArguments arguments_of(const Instruction& instruction);
  /// Returns the operand's elements, dense and unpacked.
  const uint8_t* gather(const LoopNest& tile, size_t operand);
  void scatter(const LoopNest& tile, const uint8_t* elements) const;

  const VectorProgram* program_ = nullptr;
  const VectorArgs* args_ = nullptr;
  size_t pitch_ = 0;
  uint64_t clipped_ = 0;
  /// The elements that are on their way in or out, the result's scale, the inputs, the results.
  std::vector<float> storage_;
  std::vector<double> integers_;  ///< Likewise the inputs and results of compute_integers().
  float* aligned_ = nullptr;
  std::array<std::optional<Held>, kMostVectorOperands> held_;
};

}  // namespace systole
