#pragma once

#include <optional>
#include <string>
#include <vector>

#include "sc_models/numerics/mma_datapath.h"
#include "tb/reference/sides.h"

namespace systole::reference {

/// A compiled product or convolution, of the values that the device holds.
struct HeldProduct {
  const Node& node;
  const Graph& graph;
  InputReader read;  ///< What the elements stand for.
  DType sum_format;
  std::optional<MmaArithmetic> mma;  ///< Unless it is summed as on the array.

  /// True if its third input, if any, lies as the output stage takes it.
  bool has_sound_third() const;
  /// The elements that the device must give.
  std::vector<uint32_t> bits(const RowsDone& rows_done) const;
};

}  // namespace systole::reference
