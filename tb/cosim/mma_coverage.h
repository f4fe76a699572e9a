#pragma once

#include <map>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include "tb/cosim/test_outcome.h"
#include "tb/verilated/mma_parameters.h"

namespace systole {

/// Which situations the MMA unit's testbench has seen at the pins and in the arithmetic. It has the
/// bins that this unit can reach, by names such as "mma.nan_operand.fp16".
class MmaCoverage {
 public:
  explicit MmaCoverage(const MmaParameters& unit);

  /// Before the edge. `owed` counts the beats whose results have not left.
  void note_cycle(const MmaInputs& in, const MmaOutputs& out, size_t owed);
  /// A beat whose results have been checked.
  void note_beat(const std::vector<MmaPart>& beat, std::span<const uint32_t> results);

  Bins bins() const;

 private:
  struct Lane;

  void note_part(const MmaPart& part);
  void note_floats(const Lane& lane);
  void note_integers(const Lane& lane);
  void count(bool seen, std::string_view bin, std::string_view type = {});

  std::map<std::pair<std::string_view, std::string_view>, uint64_t> hits_;
  bool took_ = false;  ///< In the cycle before.
};

}  // namespace systole
