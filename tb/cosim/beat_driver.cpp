#include "tb/cosim/beat_driver.h"

#include <algorithm>
#include <utility>

#include "sc_models/spec/float_stages.h"

namespace systole {
namespace {

/// So that preload rows are on offer long before their tile wants them.
constexpr size_t kTilesAhead = 4;

}  // namespace

BeatDriver::BeatDriver(const RtlParameters& array, const Stimulus& stimulus, bool tries_refusals,
                       Random& random)
    : array_(array),
      stimulus_(stimulus),
      tries_refusals_(tries_refusals),
      random_(random),
      beat_stalls_(stimulus.traffic.beats, random),
      tile_stalls_(stimulus.traffic.tiles, random),
      preload_stalls_(stimulus.traffic.preloads, random) {}

void BeatDriver::drive(ArrayInputs& in) {
  make_tiles();
  if (!beat_stands_) drive_beat(in);
  if (preload_stands_) return;
  in.preload_valid = !preloads_.empty() && !preload_stalls_.stalls();
  for (size_t j = 0; j < array_.cols; ++j)
    in.preload[j] = in.preload_valid ? preloads_[j] : random_.bits();
}

void BeatDriver::clock(const ArrayInputs& in, const ArrayOutputs& out) {
  const bool takes_beat = in.in_valid && out.in_ready;
  const bool wheel_turns = !is_due() || (takes_beat && !in.first);
  was_refused_ = in.in_valid && !takes_beat;
  beat_stands_ = was_refused_ && (!in.first || open_.empty());
  if (takes_beat) finish_beat(in.first);
  if (wheel_turns) ++turn_;
  beat_stalls_.clock(takes_beat);
  tile_stalls_.clock(takes_beat && in.first);

  const bool takes_preload = in.preload_valid && out.preload_ready;
  preload_stands_ = in.preload_valid && !takes_preload;
  if (takes_preload) preloads_.erase(preloads_.begin(), preloads_.begin() + array_.cols);
  preload_stalls_.clock(takes_preload);
}

void BeatDriver::restart() {
  open_.clear();
  preloads_.clear();
  for (const Tile& tile : coming_)
    preloads_.insert(preloads_.end(), tile.stimulus.preload.begin(), tile.stimulus.preload.end());
  earliest_end_ = 0;
  beat_stands_ = preload_stands_ = false;
  // Work may overwrite what a reset has left behind, and idleness may flush it out.
  if (random_.one_in(3)) tile_stalls_.stall_for(random_.between(1, 3 * span_cycles(array_)));
}

bool BeatDriver::is_in_long_stall() const {
  return beat_stalls_.is_in_long_stall() || tile_stalls_.is_in_long_stall() ||
         preload_stalls_.is_in_long_stall();
}

double BeatDriver::share_done() const {
  auto tiles = static_cast<double>(begun_ - open_.size());
  for (const Tile& tile : open_) tiles += static_cast<double>(tile.beat) / tile.stimulus.depth;
  return tiles / static_cast<double>(stimulus_.tiles);
}

void BeatDriver::make_tiles() {
  while (coming_.size() < std::min<uint64_t>(kTilesAhead, tiles_to_begin())) {
    Tile& tile = coming_.emplace_back(Tile{stimulus_.tile(begun_ + coming_.size(), random_)});
    preloads_.insert(preloads_.end(), tile.stimulus.preload.begin(), tile.stimulus.preload.end());
    draw_beat(tile);
  }
}

void BeatDriver::draw_beat(Tile& tile) {
  TileStimulus& wanted = tile.stimulus;
  const auto draw = [&](std::vector<uint8_t>& valid, const std::vector<uint16_t>& given,
                        std::vector<uint16_t>& operands) {
    if (random_.percent(wanted.lane_change_percent)) draw_lanes(random_, valid);
    operands.resize(valid.size());
    for (size_t lane = 0; lane < valid.size(); ++lane) {
      const OperandMix values = valid[lane] != 0 ? wanted.values : OperandMix::special;
      operands[lane] = given.empty() ? draw_operand(random_, wanted.dtype, values)
                                     : given[tile.beat * valid.size() + lane];
    }
  };
  draw(wanted.row_valid, wanted.a, tile.a);
  draw(wanted.col_valid, wanted.b, tile.b);
}

/// Null for a bubble.
const BeatDriver::Tile* BeatDriver::choose_beat() {
  if (beat_stalls_.stalls()) return nullptr;
  const Tile* next = coming_.empty() || tile_stalls_.stalls() ? nullptr : &coming_.front();
  if (is_due()) {
    const bool jumps_in = next != nullptr && !was_refused_ &&
                          random_.percent(stimulus_.traffic.out_of_turn_percent) &&
                          (tries_refusals_ || has_room_for(next->stimulus));
    return jumps_in ? next : &open_.front();
  }
  if (next == nullptr) return nullptr;
  const TileStimulus& tile = next->stimulus;
  if (!stimulus_.traffic.ends_in_order)
    return tries_refusals_ || has_room_for(tile) ? next : nullptr;
  // Where tiles run alone, the array sees to this by their depth.
  const bool ends_in_order =
      stages_of(tile.dtype, array_.float_stages) == 1 || last_turn_of(tile) >= earliest_end_;
  return has_room_for(tile) && ends_in_order ? next : nullptr;
}

bool BeatDriver::has_room_for(const TileStimulus& tile) const {
  return open_.empty() || (open_.front().stimulus.dtype == tile.dtype &&
                           open_.size() < stages_of(tile.dtype, array_.float_stages));
}

/// If it began now.
uint64_t BeatDriver::last_turn_of(const TileStimulus& tile) const {
  return turn_ + uint64_t{tile.depth - 1} * stages_of(tile.dtype, array_.float_stages);
}

void BeatDriver::drive_beat(ArrayInputs& in) {
  const Tile* tile = choose_beat();
  in.in_valid = tile != nullptr;
  in.depth = random_.between(0, array_.rows);
  in.wants_preload = random_.one_in(2);
  if (tile == nullptr) {
    drive_noise(in);
    return;
  }
  const TileStimulus& wanted = tile->stimulus;
  in.first = tile->beat == 0;
  in.last = tile->beat + 1 == wanted.depth;
  in.dtype = wanted.dtype;
  if (in.first) {
    in.depth = std::min(wanted.depth, array_.rows);
    in.wants_preload = !wanted.preload.empty();
  }
  in.row_valid = wanted.row_valid;
  in.col_valid = wanted.col_valid;
  in.a = tile->a;
  in.b = tile->b;
}

void BeatDriver::drive_noise(ArrayInputs& in) {
  const uint32_t flags = random_.bits();
  in.first = (flags & 4) != 0;
  in.last = (flags & 8) != 0;
  in.dtype = static_cast<DType>(flags & 3);
  const auto fill = [&](std::vector<uint8_t>& valid, std::vector<uint16_t>& operands) {
    for (size_t lane = 0; lane < valid.size(); ++lane) {
      const uint32_t bits = random_.bits();
      valid[lane] = static_cast<uint8_t>(bits >> 31);
      operands[lane] = static_cast<uint16_t>(bits);
    }
  };
  fill(in.row_valid, in.a);
  fill(in.col_valid, in.b);
}

void BeatDriver::finish_beat(bool is_first) {
  std::deque<Tile>& queue = is_first ? coming_ : open_;
  Tile tile = std::move(queue.front());
  queue.pop_front();
  if (is_first) {
    ++begun_;
    earliest_end_ = last_turn_of(tile.stimulus) + array_.rows;
  }
  if (++tile.beat == tile.stimulus.depth) return;
  tile.turn = turn_ + stages_of(tile.stimulus.dtype, array_.float_stages);
  draw_beat(tile);
  open_.push_back(std::move(tile));
}

}  // namespace systole
