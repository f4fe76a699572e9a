#include "tb/cosim/mma_coverage.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>

#include "sc_models/numerics/mma_operand.h"
#include "tb/cosim/mma_plan.h"

namespace systole {

/// One dot product, and what plain arithmetic says of it.
struct MmaCoverage::Lane {
  Lane(const MmaPart& part, size_t row, size_t col, uint32_t result)
      : dtype(part.dtype),
        float_sums(part.float_sums),
        c(part.c[row * part.b.size() + col]),
        d(result) {
    const double least_normal = std::ldexp(1, subnormal_exponent({dtype}));
    for (size_t k = 0; k < part.depth; ++k) {
      const double a = info(dtype).decode(element_of(part.a[row], dtype, k));
      const double b = info(dtype).decode(element_of(part.b[col], dtype, k));
      has_nan = has_nan || std::isnan(a) || std::isnan(b);
      has_infinity_times_zero = has_infinity_times_zero || (std::isnan(a * b) && a * a + b * b > 0);
      has_subnormal =
          has_subnormal || (a * b != 0 && std::min(std::abs(a), std::abs(b)) < least_normal);
      most_product = std::max(most_product, a * b);
      products += a * b;
    }
  }

  DType dtype;
  bool float_sums;
  uint32_t c, d;
  double products = 0, most_product = 0;
  bool has_nan = false, has_infinity_times_zero = false, has_subnormal = false;
};

/// Counting nothing, once, makes every bin exist.
MmaCoverage::MmaCoverage(const MmaParameters& unit) {
  std::vector<MmaPart> beat(unit.shape.ways, MmaPart(unit.shape));
  for (const Arithmetic& type : arithmetics_of(unit)) {
    for (MmaPart& part : beat) {
      part.dtype = type.dtype;
      part.float_sums = type.float_sums;
      part.row_valid[0] = part.col_valid[0] = 1;
    }
    note_beat(beat, MmaOutputs(unit.shape).out);
  }
  note_cycle(MmaInputs(unit.shape), MmaOutputs(unit.shape), 0);
  for (auto& [bin, hits] : hits_) hits = 0;
}

void MmaCoverage::note_cycle(const MmaInputs& in, const MmaOutputs& out, size_t owed) {
  const bool takes = !in.reset && in.in_valid && out.in_ready;
  const bool is_left = out.out_valid && !in.out_ready;
  count(takes && took_, "follows_at_once");
  count(takes && !took_ && owed > 0, "follows_a_bubble");
  count(takes && is_left, "feeds_under_back_pressure");
  count(in.in_valid && !out.in_ready, "waits_for_credit");
  count(in.reset && owed > 0, "reset_with_results_owed");
  count(in.reset && is_left, "reset_under_back_pressure");
  took_ = takes;
}

void MmaCoverage::note_beat(const std::vector<MmaPart>& beat, std::span<const uint32_t> results) {
  if (beat.size() > 1) {
    count(beat.front().dtype != beat.back().dtype, "ways_differ_in_type");
    count(std::ranges::count(beat.back().row_valid, 1) == 0, "way_is_unused");
  }
  size_t index = 0;
  for (const MmaPart& part : beat) {
    note_part(part);
    for (size_t place = 0; place < part.c.size(); ++place, ++index) {
      const size_t row = place / part.b.size();
      const size_t col = place % part.b.size();
      if (part.row_valid[row] == 0 || part.col_valid[col] == 0) continue;
      const Lane lane(part, row, col, results[index]);
      info(part.dtype).is_float ? note_floats(lane) : note_integers(lane);
    }
  }
}

void MmaCoverage::note_part(const MmaPart& part) {
  const std::string_view type = info(part.dtype).name;
  count(part.depth == fragment::depth(part.dtype), "whole_depth", type);
  count(part.depth == 1, "depth_one", type);
  count(part.depth > 1 && part.depth < fragment::depth(part.dtype), "ragged_depth", type);
  count(std::ranges::count(part.row_valid, 0) > 0, "ragged_rows", type);
  count(std::ranges::count(part.col_valid, 0) > 0, "ragged_columns", type);
}

void MmaCoverage::note_floats(const Lane& lane) {
  const std::string_view type = info(lane.dtype).name;
  const auto c = std::bit_cast<float>(lane.c);
  const auto d = std::bit_cast<float>(lane.d);
  const double exact = lane.products + c;
  const auto is_subnormal = [](float sum) { return std::fpclassify(sum) == FP_SUBNORMAL; };
  count(lane.has_nan, "nan_operand", type);
  count(lane.has_subnormal && std::isfinite(d), "subnormal_operand", type);
  count(std::isnan(c), "nan_sum", type);
  count(std::isinf(c) && std::isinf(d), "infinite_sum", type);
  count(is_subnormal(c) && is_subnormal(d), "subnormal_sum", type);
  count(lane.most_product > 0 && d == 0, "cancels_to_zero", type);
  count(d != 0 && std::abs(d) < 0x1p-8 * std::abs(c), "cancels_most_bits", type);
  count(std::abs(d) < std::abs(exact), "loses_bits", type);
  count(lane.products != 0 && d == c, "products_are_absorbed", type);
  if (lane.dtype != DType::e4m3) {
    count(lane.has_infinity_times_zero, "infinity_times_zero", type);
    count(std::isinf(lane.products) && std::isinf(d), "infinite_product", type);
    count(std::isnan(exact) && !std::isnan(c) && !lane.has_nan && !lane.has_infinity_times_zero,
          "infinities_cancel", type);
  }
  if (lane.dtype == DType::bf16 || lane.dtype == DType::tf32) {
    count(std::isfinite(exact) && std::isinf(d), "overflows", type);
    count(c == 0 && is_subnormal(d), "subnormal_result", type);
    count(exact != 0 && std::abs(exact) < 0x1p-149 && d == 0, "underflows_to_zero", type);
  }
}

void MmaCoverage::note_integers(const Lane& lane) {
  const std::string_view type = info(lane.dtype).name;
  const double least = info(lane.dtype).largest + 1;
  count(lane.products == least * least * fragment::depth(lane.dtype), "largest_products", type);
  if (lane.float_sums) {
    const auto c = std::bit_cast<float>(lane.c);
    const auto d = std::bit_cast<float>(lane.d);
    count(d > lane.products + c, "float_sum_rounds_up", type);
    count(d < lane.products + c, "float_sum_rounds_down", type);
    count(c != 0 && d == 0, "float_sum_cancels", type);
    count(!std::isfinite(c), "float_sum_is_not_finite", type);
  } else {
    const double exact = lane.products + static_cast<int32_t>(lane.c);
    count(exact > std::numeric_limits<int32_t>::max(), "wraps_upward", type);
    count(exact < std::numeric_limits<int32_t>::min(), "wraps_downward", type);
  }
}

void MmaCoverage::count(bool seen, std::string_view bin, std::string_view type) {
  hits_[{bin, type}] += seen ? 1 : 0;
}

Bins MmaCoverage::bins() const {
  Bins bins;
  for (const auto& [name, hits] : hits_)
    bins[fmt::format("mma.{}{}{}", name.first, name.second.empty() ? "" : ".", name.second)] = hits;
  return bins;
}

}  // namespace systole
