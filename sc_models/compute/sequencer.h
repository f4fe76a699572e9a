#pragma once

#include <cstdint>
#include <deque>

#include "sc_models/compute/intake.h"
#include "sc_models/spec/counters.h"
#include "sc_models/spec/descriptors.h"
#include "sc_models/spec/device_config.h"
#include "sc_models/spec/footprint.h"

namespace systole {

/// One pass through the array: a rectangle of a MATMUL's sums, at the MATMUL's whole depth.
struct Tile {
  Matmul matmul;
  uint32_t group = 0;
  uint32_t row = 0, col = 0;    ///< Its corner in the group's m × n sums.
  uint32_t rows = 0, cols = 0;  ///< Along M and along N.
  /// This many tiles must have been written back first: it goes on from their sums.
  uint64_t after_tiles = 0;
  /// When the corner turn has its first operands. It is ahead of all but a MATMUL's first tile.
  /// kNever until that is known: see Sequencer::feed().
  Cycle fed_at = 0;
  /// Feed bubbles before its first beat, while narrow SRAM ports catch up.
  uint64_t pause_cycles = 0;
  bool begins_matmul = false;
  bool ends_matmul = false;
  /// Several whole groups lie side by side and are fed one after another, each with only its own
  /// columns valid. So shallow products share the R cycles that a tile takes at the least.
  uint32_t groups = 1;
  /// It is fed as if it had so many more, where the corner turn needs their beats to keep up.
  uint32_t empty_groups = 0;

  uint32_t depth() const { return (groups + empty_groups) * matmul.k; }
};

/// Cuts MATMULs into tiles, row by row, counts their work, and knows when their operands and sums
/// can come from the SRAM. Every fidelity is fed by this.
class Sequencer {
 public:
  Sequencer(const DeviceConfig& device, Counters& counters);

  /// It is offered in cycle `now`.
  void push(const Matmul& matmul, Cycle now);
  bool empty() const { return current_ == jobs_.size(); }
  Tile next();
  /// Gives the latest tile its `fed_at`, if the engine has had to wait for room for its MATMUL.
  void feed(Tile& tile);

  /// When the sums that it goes on from are at the array; kNever until they are written back.
  Cycle sums_at(const Tile& tile) const;
  /// Tells when the next tile in order is written back.
  void write_back(const Tile& tile, Cycle at);
  uint64_t written_tiles() const { return retired_ + sums_at_.size(); }
  /// Forgets the tiles that can hold up none from `cycle` on.
  void retire_until(Cycle cycle);

 private:
  struct Job {
    Matmul matmul;
    Extent sums;
    uint64_t first_tile;
    uint64_t end_tile;
    Cycle offered_at;
    uint64_t after_tiles = 0;   ///< For its first tile.
    bool tile_by_tile = false;  ///< Each later tile waits for one more.
  };

  uint32_t tile_rows(const Matmul& matmul) const { return matmul.swap ? array_.cols : array_.rows; }
  uint32_t tile_cols(const Matmul& matmul) const { return matmul.swap ? array_.rows : array_.cols; }
  uint32_t tile_groups(const Matmul& matmul) const;
  /// How many groups a tile that has `groups` is fed as.
  uint32_t fed_groups(const Matmul& matmul, uint32_t groups) const;
  void link_to_earlier_sums(Job& job) const;
  void advance(const Tile& tile);
  void count(Tile& tile);

  ArrayConfig array_;
  uint32_t port_bytes_per_cycle_;
  Counters& counters_;
  Intake intake_;
  Cycle offered_at_ = 0;       ///< Of the latest tile's MATMUL.
  std::deque<Job> jobs_;       ///< Those with tiles that have not retired.
  std::deque<Cycle> sums_at_;  ///< Of those among them that are written back.
  size_t current_ = 0;
  uint32_t group_ = 0, row_ = 0, col_ = 0;
  uint64_t pushed_ = 0, issued_ = 0, retired_ = 0;
};

}  // namespace systole
