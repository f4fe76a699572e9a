#pragma once

#include <cstdint>
#include <deque>
#include <optional>

#include "sc_models/compute/sequencer.h"

namespace systole {

/// Chooses the beat that a clocked array is offered in each cycle. It keeps a wheel with a slot for
/// each stage of the multiply-add. An open tile has a slot to itself, and the next tile is offered
/// in the free ones. Whether a beat is taken is up to the array.
class Feeder {
 public:
  struct Offer {
    uint64_t tile;  ///< Tiles count from 0, in the order in which they were queued.
    uint32_t beat;
    bool is_valid;  ///< If not, it only asks whether the array would take the beat.
  };

  /// What a cycle was lost to.
  enum class Wait : uint8_t {
    none,
    ports,  ///< A tile pauses for those of the SRAM.
    tile,   ///< One is open, and another could have begun beside it.
  };

  Feeder(uint32_t rows, uint32_t float_stages) : rows_(rows), float_stages_(float_stages) {}

  /// Whether every tile that was queued has begun.
  bool has_room() const { return !next_; }
  void queue(const Tile& tile);
  bool has_open_tile() const { return !open_.empty(); }
  /// Those whose last beats were taken. They end in the order in which they began.
  uint64_t ended_tiles() const { return begun_ - open_.size(); }

  std::optional<Offer> offer() const;
  /// Ends a cycle, in which the array was ready for the offer or not.
  Wait clock(bool is_ready);

 private:
  struct NextTile {
    uint32_t depth, stages;
    uint64_t pause_left;
    bool is_pausing = false;
  };
  struct OpenTile {
    uint64_t tile;
    uint32_t depth, stages;
    uint32_t beat;  ///< Its next,
    uint64_t turn;  ///< and when that is due.
  };

  uint64_t last_turn_of(const NextTile& tile) const;
  /// A pause begins when the tile could have, and then runs in every cycle.
  bool pause(NextTile& tile, bool could_begin) const;
  void begin_tile();
  void go_on(OpenTile tile);

  uint32_t rows_, float_stages_;
  uint64_t turn_ = 0;  ///< Counts the cycles, less those in which an open tile was refused.
  std::optional<NextTile> next_;
  std::deque<OpenTile> open_;  ///< In the order of their turns.
  uint64_t begun_ = 0;
  // Turns.
  uint64_t preload_bus_free_at_ = 0;
  uint64_t result_bus_free_at_ = 0;
  uint64_t ports_free_at_ = 0;
};

}  // namespace systole
