#pragma once

#include <optional>
#include <vector>

#include "sw/ir/graph.h"

// A twin is a new tensor that has the elements of a view, in another order or format.

namespace systole {

/// How a tensor's elements are held.
struct Holding {
  std::optional<DType> format;
  float scale = 1;
};

/// The axes of a view, and the order in which a twin is to have them. Those that are left out only
/// repeat.
struct Arrangement {
  Axes axes;
  std::vector<size_t> order;
  size_t row_axes = 0;  ///< The last so many make a row, which ends on a whole byte.
};

/// Row-major, where the last `written_out` dimensions lose their repeats.
Arrangement in_rows(const View& view, size_t written_out);
/// Row-major, without repeats or gaps.
Arrangement densely(const View& view);
/// In the order of the view's addresses.
Arrangement as_in_memory(const View& view);

struct Twin {
  Tensor tensor;
  View view;      ///< Stands for the old one.
  View from, to;  ///< The copy that fills it.
};

/// It adds nothing to the graph, so `view` and `to` are of the tensor 0.
Twin plan_twin(const Graph& graph, const View& view, const Arrangement& arrangement,
               const Holding& holding);

/// Adds the tensor, and has the twin's views name it.
Twin add_twin(Graph& graph, Twin twin);

}  // namespace systole
