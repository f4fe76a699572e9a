#include "sc_models/compute/stationary_engine.h"

#include <algorithm>

#include "sc_models/base/arithmetic.h"
#include "sc_models/compute/tile_timing.h"

namespace systole {

StationaryEngine::StationaryEngine(const sc_core::sc_module_name& name,
                                   const EngineContext& context)
    : Engine(name, context),
      array_(context.device.array),
      port_bytes_per_cycle_(context.device.sram.engine_bytes_per_cycle),
      counters_(context.counters) {}

void StationaryEngine::start(const Matmul& matmul, Cycle now) {
  compute_at_once(matmul, {.operand = matmul.dtype});
  const bool holds_b = (array_.dataflow == Dataflow::ws) != matmul.swap;
  const uint64_t held = holds_b ? matmul.n : matmul.m;
  const uint64_t streamed = holds_b ? matmul.m : matmul.n;

  // What is left of the previous drain is hidden.
  wave_end_ = std::max(wave_end_, now);
  counters_.stall_drain += kDrainCycles - (drain_end_ - std::min(drain_end_, wave_end_));
  for (uint64_t group = 0; group < matmul.groups; ++group) {
    for (uint64_t col = 0; col < held; col += array_.cols) {
      for (uint64_t k = 0; k < matmul.k; k += array_.rows) {
        wave_end_ += run({.depth = std::min<uint64_t>(array_.rows, matmul.k - k),
                          .cols = std::min<uint64_t>(array_.cols, held - col),
                          .streamed = streamed,
                          .takes_sums = k > 0 || matmul.start != Start::zero},
                         matmul.dtype);
      }
    }
  }
  drain_end_ = wave_end_ + kDrainCycles;
  finished().push_back({drain_end_});
}

Cycle StationaryEngine::run(const HeldTile& tile, DType dtype) {
  const Cycle feed = array_.rows + tile.streamed;  // The held operand shifts in first.
  const Cycle in_flight = feed + array_.rows + array_.cols - 2;
  const uint64_t bytes = tile.depth * (tile.cols + tile.streamed) * bytes_of(dtype) +
                         tile.cols * tile.streamed * kSumBytes * (tile.takes_sums ? 2 : 1);
  const Cycle port_cycles = port_bytes_per_cycle_ == 0 ? 0 : ceil_div(bytes, port_bytes_per_cycle_);
  const Cycle pause = port_cycles - std::min(port_cycles, feed);

  counters_.macs += tile.depth * tile.cols * tile.streamed;
  counters_.mapped_pes += tile.depth * tile.cols;
  counters_.offered_pes += uint64_t{array_.rows} * array_.cols;
  counters_.compute_cycles += in_flight;
  counters_.engine_bytes += bytes;
  counters_.engine_port_cycles += port_cycles;
  counters_.stall_sram += pause;
  return pause + in_flight;
}

}  // namespace systole
