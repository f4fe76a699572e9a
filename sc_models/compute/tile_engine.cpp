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
  retire_until(offered_at_);
  sequencer_.push(matmul);
  while (!sequencer_.empty()) {
    const Tile tile = sequencer_.next();
    const uint64_t retired = sequencer_.retired_tiles();
    const Cycle sums_at =
        tile.after_tiles > retired ? written_back_at_[tile.after_tiles - retired - 1] : 0;
    written_back_at_.push_back(timing_.schedule(tile, offered_at_, sums_at));
    offered_at_ = timing_.latest_start();
    retire_until(offered_at_);
  }
  finished().push_back({written_back_at_.back()});
}

void TileEngine::retire_until(Cycle cycle) {
  while (!written_back_at_.empty() && written_back_at_.front() <= cycle) {
    written_back_at_.pop_front();
    sequencer_.retire();
  }
}

std::unique_ptr<Engine> make_tile_array(const char* name, const EngineContext& context) {
  if (context.device.array.dataflow == Dataflow::os)
    return std::make_unique<TileEngine>(name, context);
  return std::make_unique<StationaryEngine>(name, context);
}

}  // namespace systole
