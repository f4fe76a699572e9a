#pragma once

#include "sw/compiler/plan.h"

namespace systole {

/// How often the operands' panels are loaded under one block order, and how many of those loads
/// the L2 spares the memory. A panel is what one block of sums needs of an operand, over all of K.
class Reuse {
 public:
  struct Operand {
    double load_share;        ///< Of a core's blocks, those for which it loads the panel.
    double memory_share = 1;  ///< Of those loads, the part that the memory serves.
  };
  struct Operands {
    Operand outer, inner;
  };

  Reuse(const Capabilities& device, const Dims& counts, const BlockOrder& order);

  /// The inner operand's panels that one core meets in a group.
  uint64_t inner_panels() const { return inner_panels_; }
  /// `slots` and `bytes` are those of the blocks in one core.
  Operands with(const PerTensor& slots, const PerTensor& bytes) const;

 private:
  void share_through_l2(const PerTensor& bytes, Operands& operands) const;

  const Capabilities& device_;
  Dims counts_;
  BlockOrder order_;
  uint64_t waves_;
  bool keeps_its_row_;  ///< Throughout a band, a core's blocks have one outer panel.
  uint64_t inner_panels_;
};

}  // namespace systole
