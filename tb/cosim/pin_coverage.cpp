#include "tb/cosim/pin_coverage.h"

#include <algorithm>
#include <bit>

#include "sc_models/spec/float_stages.h"
#include "tb/cosim/stimulus.h"

namespace systole {
namespace {

/// Where counters of 10, 12 and 16 bits run over.
constexpr uint64_t kPast10Bits = 1025;
constexpr uint64_t kPast12Bits = 4097;
constexpr uint64_t kPast16Bits = 65537;

bool gains_a_lane(const std::vector<uint8_t>& before, const std::vector<uint8_t>& after) {
  return !std::ranges::equal(before, after, std::ranges::greater_equal());
}

}  // namespace

PinCoverage::PinCoverage(const RtlParameters& array, const ProtocolMonitor& monitor,
                         FunctionalCoverage& coverage)
    : array_(array), monitor_(monitor), coverage_(coverage) {
  cover_parameters();
}

void PinCoverage::sample(const ArrayInputs& in, const ArrayOutputs& out) {
  reset_for_ = in.reset ? reset_for_ + 1 : 0;
  if (in.reset) {
    cover_reset();
    return;
  }
  const bool takes_beat = in.in_valid && out.in_ready;
  if (takes_beat) cover_beat(in, out);
  if (takes_beat && in.last) cover_tile(in);
  if (in.in_valid && !takes_beat) cover_refusal(in, out);
  cover_stalls(in, out);

  if (takes_beat) previous_dtype_ = in.dtype;
  since_beat_ = takes_beat ? 1 : since_beat_ + 1;
  since_last_beat_ = takes_beat && in.last ? 1 : since_last_beat_ + 1;
}

void PinCoverage::cover_parameters() {
  const uint32_t rows = array_.rows;
  const uint32_t cols = array_.cols;
  hit_if(rows == 1 && cols == 1, Bin::single_pe);
  hit_if(rows == 1 && cols > 1, Bin::single_row);
  hit_if(rows > 1 && cols == 1, Bin::single_column);
  hit_if(rows > cols && cols > 1, Bin::taller_than_wide);
  hit_if(cols > rows && rows > 1, Bin::wider_than_tall);
  hit_if(!std::has_single_bit(rows) && !std::has_single_bit(cols), Bin::not_a_power_of_two);
  hit_if(rows > 32 && cols > 32, Bin::beyond_32_by_32);
  hit_if(rows > 64, Bin::beyond_64_rows);
  hit_if(cols > 64, Bin::beyond_64_columns);
  for (const DType dtype : RtlParameters().datapaths) {
    hit_if(array_.datapaths.size() == 1 && array_.has(dtype), Bin::only_datapath, dtype);
    hit_if(array_.datapaths.size() == 2 && !array_.has(dtype), Bin::all_datapaths_but, dtype);
  }
  if (array_.float_stages == 1) return;
  hit_if(true, static_cast<Bin>(static_cast<uint32_t>(Bin::stages_2) + array_.float_stages - 2));
  hit_if(rows % array_.float_stages == 0, Bin::rows_are_whole_turns);
  hit_if(rows < array_.float_stages, Bin::fewer_rows_than_stages);
}

void PinCoverage::cover_reset() {
  hit_if(reset_for_ == 2, Bin::reset_of_many_cycles);
  if (reset_for_ > 1) return;
  const auto& open = monitor_.open();
  if (!open.empty()) hit_if(true, Bin::reset_within_tile, open.front().dtype);
  hit_if(open.size() > 1, Bin::reset_of_interleaved_tiles);
  hit_if(open.empty() && monitor_.ended().empty(), Bin::reset_while_idle);
  hit_if(monitor_.preload_rows_owed() > 0, Bin::reset_within_preload);
  hit_if(preload_late_for_ > 0, Bin::reset_while_preload_is_late);
  hit_if(monitor_.result_row() > 0, Bin::reset_during_drain);
  hit_if(monitor_.waited_cycles() > 0, Bin::reset_under_back_pressure);
  hit_if(monitor_.waited_cycles() > span_cycles(array_), Bin::reset_while_blocked);
  preload_late_for_ = 0;
}

void PinCoverage::cover_beat(const ArrayInputs& in, const ArrayOutputs& out) {
  const auto& open = monitor_.open();
  hit_if(out.out_valid, Bin::feeds_during_drain, in.dtype);
  hit_if(std::ranges::count(in.row_valid, 1) == 0, Bin::beat_without_rows);
  if (in.first) {
    hit_if(since_last_beat_ == 1, Bin::follows_at_once, in.dtype);
    hit_if(!open.empty(), Bin::begins_beside_another, in.dtype);
    hit_if(open.size() + 1 == array_.float_stages, Bin::fills_the_wheel, in.dtype);
    hit_if(open.empty() && since_beat_ >= kPast12Bits, Bin::idle_past_4096);
    return;
  }
  const ProtocolMonitor::Tile& tile = open.front();
  hit_if(gains_a_lane(tile.row_valid, in.row_valid), Bin::row_joins_a_tile, in.dtype);
  hit_if(gains_a_lane(in.row_valid, tile.row_valid), Bin::row_leaves_a_tile, in.dtype);
  hit_if(gains_a_lane(tile.col_valid, in.col_valid), Bin::column_joins_a_tile, in.dtype);
  hit_if(gains_a_lane(in.col_valid, tile.col_valid), Bin::column_leaves_a_tile, in.dtype);
  hit_if(since_beat_ >= kPast12Bits && monitor_.preload_rows_owed() <= 0 && !out.out_valid,
         Bin::bubble_past_4096);
  const auto began_earlier = [&](const auto& other) { return other.number < tile.number; };
  hit_if(in.last && std::ranges::any_of(open, began_earlier), Bin::ends_out_of_order, in.dtype);
}

void PinCoverage::cover_tile(const ArrayInputs& in) {
  const auto hit_by_type_if = [&](bool seen, Bin bin) { hit_if(seen, bin, in.dtype); };
  const bool all_rows = std::ranges::count(in.row_valid, 0) == 0;
  const bool all_cols = std::ranges::count(in.col_valid, 0) == 0;
  hit_by_type_if(all_rows && all_cols, Bin::whole_tile);
  hit_by_type_if(!all_rows && all_cols, Bin::ragged_rows);
  hit_by_type_if(all_rows && !all_cols, Bin::ragged_columns);
  hit_by_type_if(!all_rows && !all_cols, Bin::ragged_both_ways);
  const uint64_t depth = in.first ? 1 : monitor_.open().front().beats + 1;
  hit_by_type_if(depth == 1, Bin::depth_one);
  hit_by_type_if(depth > 1 && depth < array_.rows, Bin::shallower_than_rows);
  hit_by_type_if(depth > 1 && depth == array_.rows, Bin::as_deep_as_rows);
  hit_by_type_if(depth > array_.rows, Bin::deeper_than_rows);
  hit_by_type_if(depth >= kPast10Bits && array_.rows > 32, Bin::tall_and_deeper_than_1024);
  hit_by_type_if(depth >= kPast16Bits, Bin::deeper_than_65536);
  const bool has_preload = in.first ? in.wants_preload : monitor_.open().front().has_preload;
  hit_by_type_if(!has_preload, Bin::starts_from_zero);
  hit_by_type_if(has_preload, Bin::starts_from_preload);
  hit_if(monitor_.tiles_begun() >= kPast16Bits, Bin::more_than_65536_tiles);
}

void PinCoverage::cover_refusal(const ArrayInputs& in, const ArrayOutputs& out) {
  const auto& open = monitor_.open();
  const bool result_waits = out.out_valid && !in.out_ready;
  hit_if(result_waits && monitor_.waited_cycles() > span_cycles(array_), Bin::results_block_beats,
         in.dtype);
  if (result_waits || monitor_.preload_rows_owed() > 0) return;
  if (!in.first) {
    hit_if(in.last && since_last_beat_ < array_.rows, Bin::last_beat_is_held_back, in.dtype);
    hit_if(!in.last, Bin::waits_for_its_next_turn, in.dtype);
  } else if (!open.empty()) {
    hit_if(true, Bin::first_beat_gives_way, open.front().dtype);
  } else if (in.wants_preload && !in.preload_valid) {
    hit_if(true, Bin::first_waits_for_preload);
  } else {
    hit_if(in.overlap && in.dtype == previous_dtype_ && in.depth < array_.rows,
           Bin::shallow_tile_waits);
    hit_if(in.overlap && in.dtype != previous_dtype_, Bin::new_type_waits, in.dtype);
    hit_if(!in.overlap, Bin::waits_without_overlap);
  }
}

void PinCoverage::cover_stalls(const ArrayInputs& in, const ArrayOutputs& out) {
  const auto& open = monitor_.open();
  const bool is_large = array_.rows > 32 && array_.cols > 32;
  const bool result_waits = out.out_valid && !in.out_ready;
  const bool preload_is_late = monitor_.preload_rows_owed() > 0 && !in.preload_valid;
  preload_late_for_ = preload_is_late ? preload_late_for_ + 1 : 0;
  if (!open.empty()) {
    const DType dtype = open.front().dtype;
    const bool is_bubble = !in.in_valid && since_beat_ >= stages_of(dtype, array_.float_stages);
    hit_if(is_bubble, Bin::bubble_within_tile, dtype);
    hit_if(is_bubble && is_large, Bin::bubble_on_large_array, dtype);
    hit_if(is_bubble && open.size() > 1, Bin::bubble_between_turns, dtype);
    hit_if(result_waits, Bin::back_pressure_during_feed, dtype);
    hit_if(result_waits && is_large, Bin::back_pressure_on_large_array, dtype);
    hit_if(preload_is_late && is_large, Bin::late_preload_on_large_array, dtype);
    hit_if(preload_is_late && open.size() > 1, Bin::late_preload_of_interleaved_tile, dtype);
  }
  hit_if(since_last_beat_ == 1 && open.empty() && !in.in_valid, Bin::bubble_between_tiles);
  hit_if(result_waits && out.out_last, Bin::back_pressure_on_last_row);
  hit_if(monitor_.waited_cycles() == kPast12Bits, Bin::result_waits_past_4096);
  hit_if(monitor_.waited_cycles() == kPast16Bits, Bin::result_waits_past_65536);
  hit_if(preload_is_late, Bin::preload_row_is_late);
  hit_if(preload_late_for_ == kPast12Bits, Bin::preload_row_is_late_past_4096);
  hit_if(preload_is_late && out.out_valid && in.out_ready, Bin::result_taken_while_preload_is_late);
  hit_if(preload_is_late && result_waits, Bin::result_waits_while_preload_is_late);
}

}  // namespace systole
