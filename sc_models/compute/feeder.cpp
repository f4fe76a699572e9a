#include "sc_models/compute/feeder.h"

#include <algorithm>

#include "sc_models/spec/float_stages.h"

namespace systole {

void Feeder::queue(const Tile& tile) {
  next_ = NextTile{tile.depth(), stages_of(tile.matmul.dtype, float_stages_), tile.pause_cycles};
}

uint64_t Feeder::last_turn_of(const NextTile& tile) const {
  return turn_ + uint64_t{tile.stages} * (tile.depth - 1);
}

std::optional<Feeder::Offer> Feeder::offer() const {
  if (!open_.empty() && open_.front().turn == turn_)
    return Offer{open_.front().tile, open_.front().beat, true};
  // A last beat that had to wait would stop the wheel. With one stage, the array sees to that.
  if (!next_ || (next_->stages > 1 && last_turn_of(*next_) < result_bus_free_at_))
    return std::nullopt;
  return Offer{begun_, 0, next_->pause_left == 0};
}

Feeder::Wait Feeder::clock(bool is_ready) {
  const std::optional<Offer> offered = offer();
  const bool is_slot_free = !offered || offered->beat == 0;
  const bool could_begin = is_slot_free && offered && is_ready;
  const bool awaits_ports = next_ && next_->pause_left > 0;
  Wait wait = awaits_ports && pause(*next_, could_begin) ? Wait::ports : Wait::none;
  if (!is_slot_free) {
    if (!is_ready) return wait;
    go_on(open_.front());
    open_.pop_front();
  } else if (could_begin && offered->is_valid) {
    begin_tile();
  } else if (!awaits_ports && has_open_tile() && turn_ >= preload_bus_free_at_) {
    wait = Wait::tile;
  }
  ++turn_;
  return wait;
}

bool Feeder::pause(NextTile& tile, bool could_begin) const {
  if (could_begin && turn_ >= ports_free_at_) tile.is_pausing = true;
  if (tile.is_pausing) --tile.pause_left;
  return tile.is_pausing;
}

void Feeder::begin_tile() {
  const NextTile tile = next_.value();
  next_.reset();
  preload_bus_free_at_ = turn_ + rows_;
  result_bus_free_at_ = last_turn_of(tile) + rows_;
  ports_free_at_ = std::min(std::max(ports_free_at_, turn_) + std::max(tile.depth, rows_),
                            last_turn_of(tile) + 1);
  go_on({begun_++, tile.depth, tile.stages, 0, turn_});
}

/// After a beat of the tile was taken.
void Feeder::go_on(OpenTile tile) {
  tile.turn += tile.stages;
  if (++tile.beat < tile.depth) open_.push_back(tile);
}

}  // namespace systole
