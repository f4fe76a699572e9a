#pragma once

#include <cstdint>
#include <deque>
#include <vector>

#include "sc_models/compute/array_pins.h"
#include "tb/cosim/stimulus.h"
#include "tb/verilated/rtl_parameters.h"

namespace systole {

/// Offers a stimulus's tiles on the channels `in` and `preload`, and puts noise on the pins that
/// carry no meaning. It knows no latency of the array, and neither channel waits for the other.
///
/// Open tiles take turns on a wheel, which stands still while the beat that is due is not taken.
/// The next tile is offered in the free slots.
class BeatDriver {
 public:
  /// With `tries_refusals`, a first beat out of turn may be one for which the array has no room.
  BeatDriver(const RtlParameters& array, const Stimulus& stimulus, bool tries_refusals,
             Random& random);

  /// `in` holds the pins of the cycle before.
  void drive(ArrayInputs& in);
  void clock(const ArrayInputs& in, const ArrayOutputs& out);
  /// After a reset. The open tiles are lost, and the test goes on with the next.
  void restart();

  /// The starting sums of the tile that begins next.
  const std::vector<uint32_t>& next_preload() const { return coming_.front().stimulus.preload; }
  uint64_t tiles_to_begin() const { return stimulus_.tiles - begun_; }
  bool has_work() const { return tiles_to_begin() > 0 || !open_.empty() || !preloads_.empty(); }
  /// Whether the array may have nothing to do.
  bool is_in_long_stall() const;
  double share_done() const;

 private:
  struct Tile {
    TileStimulus stimulus;
    uint32_t beat = 0;           ///< Its next,
    uint64_t turn = 0;           ///< when that is due,
    std::vector<uint16_t> a, b;  ///< and its operands.
  };

  void make_tiles();
  void draw_beat(Tile& tile);
  const Tile* choose_beat();
  bool is_due() const { return !open_.empty() && open_.front().turn <= turn_; }
  bool has_room_for(const TileStimulus& tile) const;
  uint64_t last_turn_of(const TileStimulus& tile) const;
  void drive_beat(ArrayInputs& in);
  void drive_noise(ArrayInputs& in);
  void finish_beat(bool is_first);

  const RtlParameters& array_;
  const Stimulus& stimulus_;
  bool tries_refusals_;
  Random& random_;
  Staller beat_stalls_, tile_stalls_, preload_stalls_;

  std::deque<Tile> coming_;
  std::deque<Tile> open_;  ///< In the order of their turns.
  std::deque<uint32_t> preloads_;
  uint64_t begun_ = 0;
  uint64_t turn_ = 0;
  uint64_t earliest_end_ = 0;  ///< R turns after the last beat of the latest tile.
  bool beat_stands_ = false;
  bool preload_stands_ = false;
  bool was_refused_ = false;
};

}  // namespace systole
