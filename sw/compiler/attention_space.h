#pragma once

#include <array>

#include "sw/compiler/attention_plan.h"
#include "sw/compiler/core_stream.h"
#include "sw/compiler/space.h"

namespace systole {

/// What attention keeps in a core's local memory. Most have a column for each query of a block.
enum class Held : uint8_t {
  operands,      ///< Slices of keys and of values, each followed by any scales.
  keys,          ///< Of whole steps, if the plan holds them.
  queries,       ///< Transposed.
  scores,        ///< Of a step, as the engine gives them.
  softened,      ///< Those after a factor or a soft cap.
  powers,        ///< exp(score − top), in the operands' type.
  step_sums,     ///< Values times powers, and then a row for the total of the powers.
  segment_sums,  ///< Likewise, of the steps so far.
  whole_sums,    ///< Likewise, of the segments so far.
  partials,      ///< Those of segments that other cores have done, each with its top.
  results,
  keep,
  bias,
  sinks,
  score_factors,
  result_factors,
  shown,       ///< Which keys each query sees, in a step where positions hide some.
  ramp,        ///< 1, 2, 3 and so on, from which that is made.
  tops,        ///< The running maximum.
  factors,     ///< By which a step scales the sums before it.
  whole_tops,  ///< Before each segment that is being combined, and after the last.
  weights,     ///< Of both sides, for each of those.
  norms,       ///< By which finished sums become results.
};
inline constexpr size_t kHeldKinds = static_cast<size_t>(Held::norms) + 1;

/// After the tasks, a plan that spreads segments divides its space anew to combine them.
enum class AttentionPhase : uint8_t { tasks, combining };

/// The slots that a plan needs.
class AttentionSpace {
 public:
  struct Ring {
    uint64_t slots = 0, bytes = 0;
    bool in_acc = false;
  };

  AttentionSpace(const AttentionOperation& operation, const AttentionPlan& plan,
                 const Capabilities& device, AttentionPhase phase);

  const std::array<Ring, kHeldKinds>& rings() const { return rings_; }
  const Space& needed() const { return needed_; }

 private:
  void add(Held held, uint64_t slots, uint64_t bytes);
  void add_steps();

  const AttentionOperation& operation_;
  const AttentionPlan& plan_;
  const Capabilities& device_;
  uint64_t row_bytes_;  ///< Of FP32.
  std::array<Ring, kHeldKinds> rings_;
  Space needed_{0, 0};
};

/// Those slots in one core, with which it begins a layer.
class AttentionSlots {
 public:
  AttentionSlots(CoreStream& core, const AttentionOperation& operation, const AttentionPlan& plan,
                 AttentionPhase phase);

  SlotRing& ring(Held held) { return *rings_[static_cast<size_t>(held)]; }
  /// Each in turn.
  Slot& next(Held held);

 private:
  Workspace acc_;
  std::array<SlotRing*, kHeldKinds> rings_{};
  std::array<size_t, kHeldKinds> turns_{};
};

/// How many of a step's keys make a slice, and how many of a value's elements.
uint64_t keys_in_a_slice(const AttentionOperation& operation, const AttentionPlan& plan);
uint64_t values_in_a_slice(const AttentionOperation& operation, const AttentionPlan& plan);
/// Where the scales of a slice begin in its slot, after so many rows in the operands' type.
uint64_t scales_offset(const AttentionOperation& operation, const Matrix& slice);
/// Of a mask, for so many keys. It has a row only for the queries that have their own.
uint64_t mask_bytes(const AttentionOperand& mask, const AttentionPlan& plan, uint64_t keys);

}  // namespace systole
