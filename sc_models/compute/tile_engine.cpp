#include "sc_models/compute/tile_engine.h"

#include <algorithm>

#include "sc_models/compute/stationary_engine.h"

namespace systole {

TileEngine::TileEngine(const sc_core::sc_module_name& name, const EngineContext& context)
    : Engine(name, context),
      sequencer_(context.device, context.counters),
      timing_(context.device, context.counters) {}

void TileEngine::start(const Matmul& matmul, Cycle now) {
  compute_at_once(matmul, {.operand = matmul.dtype});
  offered_at_ = std::max(offered_at_, now);
  sequencer_.retire_until(offered_at_);
  sequencer_.push(matmul, now);
  Cycle written_back_at = 0;
  while (!sequencer_.empty()) {
    const Tile tile = sequencer_.next();
    written_back_at = timing_.schedule(tile, offered_at_, sequencer_.sums_at(tile));
    sequencer_.write_back(tile, written_back_at);
    offered_at_ = timing_.latest_start();
    sequencer_.retire_until(offered_at_);
  }
  finished().push_back({written_back_at});
}

std::unique_ptr<Engine> make_tile_array(const char* name, const EngineContext& context) {
  if (context.device.array.dataflow == Dataflow::os)
    return std::make_unique<TileEngine>(name, context);
  return std::make_unique<StationaryEngine>(name, context);
}

}  // namespace systole
