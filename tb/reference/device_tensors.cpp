#include "tb/reference/device_tensors.h"

#include <algorithm>

#include "tb/reference/reference_formats.h"
#include "tb/reference/walk.h"

namespace systole::reference {

Bits look_at(const Graph& graph, const View& view, uint64_t first, uint64_t count,
             const Look& look) {
  uint64_t lowest = place_of(view, first);
  uint64_t highest = lowest;
  for_each_run(view, first, count, [&](uint64_t /*done*/, uint64_t place, Axis run) {
    lowest = std::min(lowest, place);
    highest = std::max(highest, place + (run.size - 1) * run.stride);
  });
  const uint64_t bits = info(*graph.tensor_of(view).format).bits;
  const uint64_t start = lowest * bits / 8;
  std::vector<uint8_t> bytes(((highest + 1) * bits + 7) / 8 - start);
  look(view.tensor, start, bytes);

  Bits elements(count);
  for_each_run(view, first, count, [&](uint64_t done, uint64_t place, Axis run) {
    for (uint64_t i = 0; i < run.size; ++i)
      elements[done + i] = element_at(bytes, (place + i * run.stride) * bits - start * 8, bits);
  });
  return elements;
}

}  // namespace systole::reference
