#include "tb/cosim/testbench.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <deque>

#include "tb/cosim/lockstep.h"
#include "tb/cosim/scoreboard.h"

namespace systole {
namespace {

/// Far longer than any stall that a stimulus can cause.
constexpr uint64_t kMostQuietCycles = 100000;
constexpr uint64_t kProgressCycles = 256;

class Testbench {
 public:
  Testbench(PinArray& rtl, const RtlParameters& parameters, const Stimulus& stimulus, uint64_t seed,
            TestOutcome& outcome)
      : rows_(parameters.rows),
        cols_(parameters.cols),
        stimulus_(stimulus),
        traffic_(stimulus.traffic),
        random_(seed),
        array_(rtl, parameters),
        outcome_(outcome),
        coverage_(outcome.coverage),
        scoreboard_(rows_, cols_, coverage_),
        in_(rows_, cols_) {
    in_.overlap = traffic_.overlap;
    cover_array(parameters);
  }

  bool has_work() const {
    return made_ < stimulus_.tiles || !tiles_.empty() || scoreboard_.tiles_in_flight() > 0;
  }

  double share_done() const {
    const double beats = tiles_.empty() ? 0 : static_cast<double>(beat_) / tiles_.front().depth;
    return (static_cast<double>(made_ - tiles_.size()) + beats) /
           static_cast<double>(stimulus_.tiles);
  }

  void run_cycle() {
    make_tiles();
    if (!in_.in_valid) drive_beat();  // What is valid stays as it is until it is taken.
    if (!in_.preload_valid) drive_preload();
    in_.out_ready = !random_.percent(traffic_.back_pressure_percent);
    in_.overlap ^= random_.percent(traffic_.overlap_change_percent);
    in_.reset = random_.percent(traffic_.reset_percent);

    const ArrayOutputs& out = array_.settle(in_);
    outcome_.busy_cycles += out.busy ? 1 : 0;
    const bool beat_moves = in_.in_valid && out.in_ready;
    const bool preload_moves = in_.preload_valid && out.preload_ready;
    const bool result_moves = out.out_valid && in_.out_ready;
    cover_handshakes(out);
    if (result_moves) scoreboard_.take_result(out);
    array_.clock(in_);

    if (beat_moves) finish_beat();
    if (preload_moves) finish_preload();
    if (in_.reset) forget_all();
    quiet_cycles_ = beat_moves || result_moves ? 0 : quiet_cycles_ + 1;
    if (quiet_cycles_ > kMostQuietCycles) throw ArrayError("time-out: both arrays hang");
    ++outcome_.cycles_compared;
    outcome_.macs_checked = scoreboard_.macs();
  }

 private:
  /// One tile ahead, so that preloads are on offer before their tile wants them.
  void make_tiles() {
    for (; tiles_.size() < 2 && made_ < stimulus_.tiles; ++made_) {
      const TileStimulus& tile = tiles_.emplace_back(stimulus_.tile(made_, random_));
      preloads_.insert(preloads_.end(), tile.preload.begin(), tile.preload.end());
    }
  }

  void drive_beat() {
    in_.depth = random_.between(0, rows_);
    in_.wants_preload = random_.one_in(2);
    in_.in_valid = !tiles_.empty() && !random_.percent(traffic_.bubble_percent);
    if (!in_.in_valid) {
      drive_noise();
      return;
    }
    const TileStimulus& tile = tiles_.front();
    in_.first = beat_ == 0;
    in_.last = beat_ + 1 == tile.depth;
    in_.dtype = tile.dtype;
    if (in_.first) {
      in_.depth = std::min(tile.depth, rows_);
      in_.wants_preload = !tile.preload.empty();
    }
    in_.row_valid = tile.row_valid;
    in_.col_valid = tile.col_valid;
    drive_operands(tile, tile.a, in_.a);
    drive_operands(tile, tile.b, in_.b);
  }

  void drive_operands(const TileStimulus& tile, const std::vector<uint16_t>& given,
                      std::vector<uint16_t>& pins) {
    for (size_t lane = 0; lane < pins.size(); ++lane) {
      pins[lane] = given.empty() ? draw_operand(random_, tile.dtype, tile.values)
                                 : given[beat_ * pins.size() + lane];
    }
  }

  void drive_noise() {
    in_.first = random_.one_in(2);
    in_.last = random_.one_in(2);
    in_.dtype = static_cast<DType>(random_.between(0, 3));
    for (auto* lanes : {&in_.row_valid, &in_.col_valid}) {
      std::ranges::generate(*lanes, [&] { return random_.one_in(2); });
    }
    for (auto* lanes : {&in_.a, &in_.b}) {
      std::ranges::generate(*lanes, [&] { return static_cast<uint16_t>(random_.bits()); });
    }
  }

  void drive_preload() {
    in_.preload_valid = !preloads_.empty() && !random_.percent(traffic_.late_preload_percent);
    for (size_t j = 0; j < cols_; ++j)
      in_.preload[j] = in_.preload_valid ? preloads_[j] : random_.bits();
  }

  void finish_beat() {
    const TileStimulus& tile = tiles_.front();
    scoreboard_.take_beat(in_, tile.preload);
    in_.in_valid = false;
    if (++beat_ < tile.depth) return;
    cover_tile(tile);
    previous_dtype_ = tile.dtype;
    tiles_.pop_front();
    beat_ = 0;
  }

  void finish_preload() {
    preloads_.erase(preloads_.begin(), preloads_.begin() + cols_);
    in_.preload_valid = false;
  }

  /// A reset loses the tiles in flight, and the test goes on with new ones.
  void forget_all() {
    scoreboard_.reset();
    tiles_.clear();
    preloads_.clear();
    beat_ = 0;
    in_.in_valid = in_.preload_valid = false;
  }

  void cover_array(const RtlParameters& parameters) {
    coverage_.hit_if(rows_ == 1 && cols_ == 1, Bin::single_pe);
    coverage_.hit_if(rows_ == 1 && cols_ > 1, Bin::single_row);
    coverage_.hit_if(rows_ > 1 && cols_ == 1, Bin::single_column);
    coverage_.hit_if(rows_ > cols_ && cols_ > 1, Bin::taller_than_wide);
    coverage_.hit_if(cols_ > rows_ && rows_ > 1, Bin::wider_than_tall);
    coverage_.hit_if(!std::has_single_bit(rows_) && !std::has_single_bit(cols_),
                     Bin::not_a_power_of_two);
    coverage_.hit_if(parameters.datapaths.size() == 1, Bin::only_datapath, parameters.datapaths[0]);
  }

  void cover_tile(const TileStimulus& tile) {
    const auto hit_if = [&](bool seen, Bin bin) { coverage_.hit_if(seen, bin, tile.dtype); };
    const bool all_rows = std::ranges::count(tile.row_valid, 0) == 0;
    const bool all_cols = std::ranges::count(tile.col_valid, 0) == 0;
    hit_if(all_rows && all_cols, Bin::whole_tile);
    hit_if(!all_rows && all_cols, Bin::ragged_rows);
    hit_if(all_rows && !all_cols, Bin::ragged_columns);
    hit_if(!all_rows && !all_cols, Bin::ragged_both_ways);
    hit_if(tile.depth == 1, Bin::depth_one);
    hit_if(tile.depth > 1 && tile.depth < rows_, Bin::shallower_than_rows);
    hit_if(tile.depth > 1 && tile.depth == rows_, Bin::as_deep_as_rows);
    hit_if(tile.depth > rows_, Bin::deeper_than_rows);
    hit_if(tile.preload.empty(), Bin::starts_from_zero);
    hit_if(!tile.preload.empty(), Bin::starts_from_preload);
  }

  void cover_handshakes(const ArrayOutputs& out) {
    const DType dtype = tiles_.empty() ? previous_dtype_ : tiles_.front().dtype;
    const bool within_tile = beat_ > 0;
    const bool taken = in_.in_valid && out.in_ready;
    const bool pressed = out.out_valid && !in_.out_ready;
    const bool preload_late = out.preload_ready && !in_.preload_valid;
    const bool held = in_.in_valid && in_.first && !out.in_ready && !pressed && !preload_late;
    const bool lacks_preload = in_.wants_preload && !in_.preload_valid;
    const bool spaced = held && !lacks_preload;

    coverage_.hit_if(taken && in_.first && just_ended_tile_, Bin::follows_at_once, dtype);
    coverage_.hit_if(taken && out.out_valid, Bin::feeds_during_drain, dtype);
    coverage_.hit_if(within_tile && !in_.in_valid && !pressed, Bin::bubble_within_tile, dtype);
    coverage_.hit_if(just_ended_tile_ && !tiles_.empty() && !in_.in_valid,
                     Bin::bubble_between_tiles);
    coverage_.hit_if(pressed && within_tile, Bin::back_pressure_during_feed, dtype);
    coverage_.hit_if(pressed && out.out_last, Bin::back_pressure_on_last_row);
    coverage_.hit_if(held && lacks_preload, Bin::first_waits_for_preload);
    coverage_.hit_if(preload_late, Bin::preload_row_is_late);
    coverage_.hit_if(preload_late && out.out_valid, Bin::result_taken_while_preload_is_late);
    coverage_.hit_if(spaced && in_.overlap && dtype == previous_dtype_ && in_.depth < rows_,
                     Bin::shallow_tile_waits);
    coverage_.hit_if(spaced && in_.overlap && dtype != previous_dtype_, Bin::new_type_waits, dtype);
    coverage_.hit_if(spaced && !in_.overlap, Bin::waits_without_overlap);
    coverage_.hit_if(in_.reset && within_tile, Bin::reset_within_tile, dtype);
    coverage_.hit_if(in_.reset && out.out_valid, Bin::reset_during_drain);
    coverage_.hit_if(in_.reset && pressed, Bin::reset_under_back_pressure);
    just_ended_tile_ = taken && in_.last;
  }

  uint32_t rows_, cols_;
  const Stimulus& stimulus_;
  const Traffic& traffic_;
  Random random_;
  Lockstep array_;
  TestOutcome& outcome_;
  FunctionalCoverage& coverage_;
  Scoreboard scoreboard_;
  ArrayInputs in_;

  uint64_t made_ = 0;
  std::deque<TileStimulus> tiles_;  ///< The first is being fed.
  uint32_t beat_ = 0;
  std::deque<uint32_t> preloads_;
  uint64_t quiet_cycles_ = 0;
  DType previous_dtype_ = DType::int8;
  bool just_ended_tile_ = false;
};

}  // namespace

TestOutcome run_testbench(RtlArray& rtl, const RtlParameters& parameters, const Stimulus& stimulus,
                          uint64_t seed, const std::function<void(double)>& on_progress) {
  TestOutcome outcome;
  Testbench bench(rtl, parameters, stimulus, seed, outcome);
  try {
    while (bench.has_work()) {
      bench.run_cycle();
      if (on_progress && outcome.cycles_compared % kProgressCycles == 0)
        on_progress(bench.share_done());
    }
    // Nothing more may come out.
    for (uint32_t idle = 0; idle < parameters.rows + parameters.cols; ++idle) bench.run_cycle();
    rtl.finish();
  } catch (const ArrayError& error) {
    outcome.failure = fmt::format("cycle {}: {}", outcome.cycles_compared++, error.what());
  }
  return outcome;
}

}  // namespace systole
