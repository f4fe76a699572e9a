#include "sw/compiler/dma_cost.h"

#include <algorithm>
#include <numeric>

#include "sw/compiler/plan.h"

namespace systole {

double cycles_row_by_row(const Capabilities& device, const RowsInMemory& rows) {
  const uint64_t beat = device.dma_bytes_per_cycle;
  if (rows.begin_beats) return rows.count * real(ceil_div(rows.bytes, beat));
  const uint64_t alignment = std::gcd(beat, std::gcd(rows.bytes, rows.pitch_bytes));
  return rows.count * real(rows.bytes + beat - alignment) / real(beat);
}

double copying_cycles(const Capabilities& device, const RowsInMemory& rows) {
  if (rows.bytes != rows.pitch_bytes) return cycles_row_by_row(device, rows);
  return rows.count * real(rows.bytes) / real(device.dma_bytes_per_cycle);
}

double converting_cycles(const Capabilities& device, const RowsInMemory& rows, DType dtype) {
  const uint64_t elements = 8 * rows.bytes / info(dtype).bits;
  return std::max(cycles_row_by_row(device, rows),
                  rows.count * real(ceil_div(elements, device.dma_lanes)));
}

double turning_cycles(const Capabilities& device, uint64_t rows, uint64_t cols) {
  const auto steps = [&](uint64_t elements) { return ceil_div(elements, device.dma_lanes); };
  return real(cols) * real(rows / kTurnRows * steps(kTurnRows) + steps(rows % kTurnRows));
}

}  // namespace systole
