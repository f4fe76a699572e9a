#include "sw/compiler/passes/twins.h"

#include <algorithm>

namespace systole {
namespace {

/// All of it is one row.
Arrangement by_dimension(const View& view, size_t written_out) {
  Arrangement arrangement = in_rows(view, written_out);
  arrangement.row_axes = arrangement.order.size();
  return arrangement;
}

}  // namespace

Arrangement in_rows(const View& view, size_t written_out) {
  Arrangement arrangement;
  const std::vector<Axes> dimensions = dimensions_of(view).value();
  for (size_t i = 0; i < dimensions.size(); ++i) {
    for (const Axis& axis : dimensions[i]) {
      if (axis.stride != 0 || i + written_out >= dimensions.size()) {
        arrangement.order.push_back(arrangement.axes.size());
        if (i + 1 == dimensions.size()) ++arrangement.row_axes;
      }
      arrangement.axes.push_back(axis);
    }
  }
  return arrangement;
}

Arrangement densely(const View& view) { return by_dimension(view, view.rank()); }

Arrangement as_in_memory(const View& view) {
  Arrangement arrangement = by_dimension(view, 0);
  std::ranges::stable_sort(arrangement.order, std::greater(),
                           [&](size_t axis) { return arrangement.axes[axis].stride; });
  return arrangement;
}

Twin plan_twin(const Graph& graph, const View& view, const Arrangement& arrangement,
               const Holding& holding) {
  const auto& [axes, order, row_axes] = arrangement;
  Axes moved = axes;
  for (Axis& axis : moved) axis.stride = 0;
  uint64_t elements = 1;
  for (size_t i = 0; i <= order.size(); ++i) {
    if (i == row_axes && holding.format && is_packed(*holding.format))
      elements = round_up(elements, 2);
    if (i == order.size()) break;
    Axis& axis = moved[order[order.size() - 1 - i]];
    axis.stride = elements;
    elements *= axis.size;
  }
  Axes from;
  Axes to;
  Sizes shape;
  for (const size_t axis : order) {
    from.push_back(axes[axis]);
    to.push_back(moved[axis]);
    shape.push_back(axes[axis].size);
  }
  const Tensor& old = graph.tensor_of(view);
  return {{old.name, {elements}, old.kind, Origin::node, {}, holding.format, holding.scale},
          {0, 0, merged(moved), view.shape},
          {view.tensor, view.offset, merged(from), shape},
          {0, 0, merged(to), shape}};
}

Twin add_twin(Graph& graph, Twin twin) {
  twin.view.tensor = twin.to.tensor = graph.add(twin.tensor);
  return twin;
}

}  // namespace systole
