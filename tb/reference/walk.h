#pragma once

#include <algorithm>
#include <cstdint>

#include "sw/ir/view.h"

namespace systole::reference {

/// Which of its tensor's elements is a view's element number `index`.
inline uint64_t place_of(const View& view, uint64_t index) {
  uint64_t place = view.offset;
  for (auto axis = view.axes.rbegin(); axis != view.axes.rend(); ++axis) {
    place += index % axis->size * axis->stride;
    index /= axis->size;
  }
  return place;
}

/// Calls `visit(done, place, run)` for each evenly spaced run among `count` elements of a view from
/// `first` on. `done` of them came before the run, and it starts at `place` in the tensor.
void for_each_run(const View& view, uint64_t first, uint64_t count, const auto& visit) {
  const Axis inner = view.axes.empty() ? Axis{1, 1} : view.axes.back();
  for (uint64_t done = 0; done < count;) {
    const uint64_t size = std::min(count - done, inner.size - (first + done) % inner.size);
    visit(done, place_of(view, first + done), Axis{size, inner.stride});
    done += size;
  }
}

}  // namespace systole::reference
