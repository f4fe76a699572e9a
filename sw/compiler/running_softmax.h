#pragma once

#include <optional>

#include "sw/compiler/attention_space.h"
#include "sw/compiler/vector_call.h"

namespace systole {

/// What some of the keys give each query of a block: the sums of their values times
/// exp(score − top), followed by a row for the total of those powers.
struct PartialResult {
  LocalTensor sums;
  LocalTensor top;
};

/// Writes the vector unit's share of attention, for one core. Every loop runs over a block's heads,
/// queries and shares, and last over the rows of its buffers.
class RunningSoftmax {
 public:
  /// A step's scores, and its blocks of `keep`, `bias` and factors where the layer has them.
  struct Scores {
    Slot *sums, *keep, *bias, *factors;
  };
  /// Likewise, what a block's results need.
  struct Ending {
    Slot *sinks, *factors;
  };
  struct Powers {
    LocalTensor values;
    LocalTensor top;
    std::optional<LocalTensor> factor;  ///< For the sums of the segment's earlier steps.
  };

  RunningSoftmax(CoreStream& core, const AttentionOperation& operation, AttentionSlots& slots)
      : core_(core), operation_(operation), slots_(slots) {}

  /// Steps must come in order, both here and to add_step().
  Powers exponentiate(const AttentionStep& step, const Scores& scores);
  /// Takes in the engine's sums of values times those powers. Returns the segment's so far.
  PartialResult add_step(const AttentionStep& step, const Powers& powers, Slot& step_sums);

  /// Takes `count` segments into a block's whole result, in order, and returns that. They lie as
  /// packed_in() says, if there are several.
  PartialResult add_segments(const QueryBlock& block, PartialResult segments, uint64_t count,
                             bool are_first);
  /// As it goes through the memory.
  PartialResult packed_in(Slot& slot, const QueryBlock& block) const;
  void copy(const QueryBlock& block, const PartialResult& from, const PartialResult& to);

  /// Divides the sums by their total, into a row for each query.
  void finish(const QueryBlock& block, const PartialResult& whole, const Ending& ending,
              Slot& results);

 private:
  VectorCall over(const QueryBlock& block, uint64_t rows) const;
  void copy_rows(const QueryBlock& block, uint64_t rows, const LocalTensor& from,
                 const LocalTensor& to);
  void write_factors(const QueryBlock& block, uint64_t rows, const LocalTensor& old_tops,
                     const LocalTensor& new_tops, const LocalTensor& factors);
  LocalTensor softened(const AttentionStep& step, const Scores& scores);
  std::optional<LocalTensor> shown_keys(const AttentionStep& step, Slot* keep);
  LocalTensor ramp_along(size_t axis, int64_t first);
  uint64_t sum_rows() const { return operation_.shape.value_depth + 1; }

  CoreStream& core_;
  const AttentionOperation& operation_;
  AttentionSlots& slots_;
  LocalTensor top_;  ///< After the latest step.
  bool has_ramp_ = false;
};

}  // namespace systole
