#pragma once

#include <array>
#include <cstdint>

#include "sc_models/numerics/dtype.h"
#include "tb/cosim/test_outcome.h"

namespace systole {

// clang-format off
// X(bin, the operand types that it is counted for, each apart)
#define SYSTOLE_BINS(X)                                                                          \
  X(single_pe, none) X(single_row, none) X(single_column, none) X(taller_than_wide, none)        \
  X(wider_than_tall, none) X(not_a_power_of_two, none) X(beyond_32_by_32, none)                  \
  X(beyond_64_rows, none) X(beyond_64_columns, none)                                             \
  X(only_datapath, all) X(all_datapaths_but, all)                                                \
  /* Tiles. */                                                                                   \
  X(whole_tile, all) X(ragged_rows, all) X(ragged_columns, all) X(ragged_both_ways, all)         \
  X(row_joins_a_tile, all) X(row_leaves_a_tile, all) X(column_joins_a_tile, all)                 \
  X(column_leaves_a_tile, all) X(beat_without_rows, none)                                        \
  X(depth_one, all) X(shallower_than_rows, all) X(as_deep_as_rows, all) X(deeper_than_rows, all) \
  X(tall_and_deeper_than_1024, all) X(deeper_than_65536, all) X(more_than_65536_tiles, none)     \
  X(starts_from_zero, all) X(starts_from_preload, all)                                           \
  /* Handshakes. */                                                                              \
  X(follows_at_once, all) X(feeds_during_drain, all) X(bubble_within_tile, all)                  \
  X(bubble_between_tiles, none) X(back_pressure_during_feed, all)                                \
  X(back_pressure_on_last_row, none) X(results_block_beats, all)                                 \
  X(first_waits_for_preload, none) X(preload_row_is_late, none)                                  \
  X(result_taken_while_preload_is_late, none) X(result_waits_while_preload_is_late, none)        \
  X(shallow_tile_waits, none) X(new_type_waits, all) X(waits_without_overlap, none)              \
  X(bubble_on_large_array, all) X(back_pressure_on_large_array, all)                             \
  X(late_preload_on_large_array, all)                                                            \
  X(bubble_past_4096, none) X(idle_past_4096, none) X(preload_row_is_late_past_4096, none)       \
  X(result_waits_past_4096, none) X(result_waits_past_65536, none)                               \
  /* Resets. */                                                                                  \
  X(reset_within_tile, all) X(reset_during_drain, none) X(reset_under_back_pressure, none)       \
  X(reset_while_idle, none) X(reset_within_preload, none) X(reset_while_preload_is_late, none)   \
  X(reset_while_blocked, none) X(reset_of_many_cycles, none)                                     \
  /* Arithmetic. */                                                                              \
  X(least_times_least, integers) X(wraps_upward, integers) X(wraps_downward, integers)           \
  X(nan_operand, floats) X(nan_sum, floats) X(infinity_times_zero, floats)                       \
  X(infinities_cancel, floats) X(infinite_product, floats) X(infinite_sum, floats)               \
  X(subnormal_operand, floats) X(subnormal_sum, floats) X(subnormal_result, floats)              \
  X(negative_zero, floats) X(cancels_to_zero, floats) X(cancels_most_bits, floats)               \
  X(tie_rounds_up, floats) X(tie_rounds_down, floats) X(product_is_absorbed, floats)             \
  X(overflows, bf16) X(underflows_to_zero, bf16) X(product_beyond_fp32_comes_back, bf16)         \
  /* From here on, only for an array of several stages. */                                       \
  X(stages_2, none) X(stages_3, none) X(stages_4, none) X(stages_5, none) X(stages_6, none)      \
  X(stages_7, none) X(stages_8, none) X(rows_are_whole_turns, none)                              \
  X(fewer_rows_than_stages, none) X(begins_beside_another, floats) X(fills_the_wheel, floats)    \
  X(ends_out_of_order, floats) X(last_beat_is_held_back, floats) X(first_beat_gives_way, floats) \
  X(waits_for_its_next_turn, floats) X(bubble_between_turns, floats)                             \
  X(late_preload_of_interleaved_tile, floats) X(reset_of_interleaved_tiles, none)
// clang-format on

#define SYSTOLE_ENUMERATOR(bin, types) bin,
enum class Bin : uint8_t { SYSTOLE_BINS(SYSTOLE_ENUMERATOR) count };
#undef SYSTOLE_ENUMERATOR

/// Which situations the array's testbench has seen at the pins and in the arithmetic.
struct FunctionalCoverage {
  static constexpr size_t kOperandTypes = 3;

  std::array<std::array<uint64_t, kOperandTypes>, static_cast<size_t>(Bin::count)> hits{};

  /// Bins that are not counted by type take no `dtype`.
  void hit_if(bool seen, Bin bin, DType dtype = DType::int8) {
    hits[static_cast<size_t>(bin)][static_cast<size_t>(dtype)] += seen ? 1 : 0;
  }

  Bins bins(bool has_several_stages) const;
};

}  // namespace systole
