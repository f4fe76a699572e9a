#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <vector>

#include "sc_models/numerics/dtype.h"

namespace systole {

// clang-format off
// X(bin, the operand types that it is counted for, each apart)
#define SYSTOLE_BINS(X)                                                                          \
  X(single_pe, none) X(single_row, none) X(single_column, none) X(taller_than_wide, none)        \
  X(wider_than_tall, none) X(not_a_power_of_two, none) X(only_datapath, all)                     \
  X(whole_tile, all) X(ragged_rows, all) X(ragged_columns, all) X(ragged_both_ways, all)         \
  X(depth_one, all) X(shallower_than_rows, all) X(as_deep_as_rows, all) X(deeper_than_rows, all) \
  X(starts_from_zero, all) X(starts_from_preload, all)                                           \
  X(follows_at_once, all) X(feeds_during_drain, all) X(bubble_within_tile, all)                  \
  X(bubble_between_tiles, none) X(back_pressure_during_feed, all)                                \
  X(back_pressure_on_last_row, none) X(first_waits_for_preload, none)                            \
  X(preload_row_is_late, none) X(result_taken_while_preload_is_late, none)                       \
  X(shallow_tile_waits, none) X(new_type_waits, all) X(waits_without_overlap, none)              \
  X(reset_within_tile, all) X(reset_during_drain, none) X(reset_under_back_pressure, none)       \
  X(least_times_least, integers) X(wraps_upward, integers) X(wraps_downward, integers)           \
  X(nan_operand, floats) X(nan_sum, floats) X(infinity_times_zero, floats)                       \
  X(infinities_cancel, floats) X(infinite_product, floats) X(infinite_sum, floats)               \
  X(subnormal_operand, floats) X(subnormal_sum, floats) X(subnormal_result, floats)              \
  X(negative_zero, floats) X(cancels_to_zero, floats) X(cancels_most_bits, floats)               \
  X(tie_rounds_up, floats) X(tie_rounds_down, floats) X(product_is_absorbed, floats)             \
  X(overflows, bf16) X(underflows_to_zero, bf16) X(product_beyond_fp32_comes_back, bf16)
// clang-format on

#define SYSTOLE_ENUMERATOR(bin, types) bin,
enum class Bin : uint8_t { SYSTOLE_BINS(SYSTOLE_ENUMERATOR) count };
#undef SYSTOLE_ENUMERATOR

/// Which situations a testbench has seen at the pins and in the arithmetic.
struct FunctionalCoverage {
  static constexpr size_t kOperandTypes = 3;

  std::array<std::array<uint64_t, kOperandTypes>, static_cast<size_t>(Bin::count)> hits{};

  /// Bins that are not counted by type take no `dtype`.
  void hit_if(bool seen, Bin bin, DType dtype = DType::int8) {
    hits[static_cast<size_t>(bin)][static_cast<size_t>(dtype)] += seen ? 1 : 0;
  }
  FunctionalCoverage& operator+=(const FunctionalCoverage& other);

  /// Every bin, by a name such as "ragged_rows.fp16", with its count.
  std::vector<std::pair<std::string, uint64_t>> bins() const;
};

}  // namespace systole
