#include "tb/cosim/scoreboard.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>

namespace systole {
namespace {

constexpr uint32_t kQuietNan = 0x7FC00000;

float decode(DType dtype, uint16_t bits) {
  if (dtype == DType::bf16) return std::bit_cast<float>(uint32_t{bits} << 16);
  const int exponent = bits >> 10 & 31;
  const auto fraction = static_cast<float>(bits & 1023);
  float magnitude =
      exponent == 0 ? fraction * 0x1p-24F : std::ldexp(1024 + fraction, exponent - 25);
  if (exponent == 31) magnitude = fraction == 0 ? INFINITY : NAN;
  return bits >= 0x8000 ? -magnitude : magnitude;
}

bool is_subnormal(float value) { return std::fpclassify(value) == FP_SUBNORMAL; }

}  // namespace

void Scoreboard::begin_tile(uint64_t tile, DType dtype, const std::vector<uint32_t>& preload) {
  expected_[tile] = {preload, dtype, !preload.empty()};
  expected_[tile].sums.resize(rows_ * cols_);
}

void Scoreboard::take_beat(uint64_t tile, const ArrayInputs& in) {
  Expected& expected = expected_.at(tile);
  ++expected.beats;
  for (size_t i = 0; i < rows_; ++i) {
    for (size_t j = 0; j < cols_; ++j) {
      if (in.row_valid[i] == 0 || in.col_valid[j] == 0) continue;
      uint32_t& sum = expected.sums[i * cols_ + j];
      sum = in.dtype == DType::int8 ? integer_step(in.a[i], in.b[j], sum)
                                    : float_step(in.dtype, in.a[i], in.b[j], sum);
      ++expected.macs;
    }
  }
}

void Scoreboard::check_row(uint64_t tile, size_t row, const std::vector<uint32_t>& results) {
  const Expected& expected = expected_.at(tile);
  for (size_t j = 0; j < cols_; ++j) {
    const uint32_t want = expected.sums[row * cols_ + j];
    if (results[j] == want) continue;
    throw ArrayError(fmt::format(
        "the result of PE({}, {}) in tile {} ({}, K = {}, from {}) is {:#010x}, and plain "
        "arithmetic gives {:#010x}{}",
        row, j, tile, info(expected.dtype).name, expected.beats,
        expected.has_preload ? "a preload" : "zero", results[j], want, where_else(results)));
  }
  if (row + 1 < rows_) return;
  macs_ += expected.macs;
  expected_.erase(tile);
}

/// A row that is right for another place shows that rows were lost, repeated or swapped.
std::string Scoreboard::where_else(const std::vector<uint32_t>& results) const {
  const auto is_commonplace = [](uint32_t bits) { return bits == 0 || bits == kQuietNan; };
  if (std::ranges::all_of(results, is_commonplace)) return "";
  for (const auto& [tile, expected] : expected_) {
    for (size_t row = 0; row < rows_; ++row) {
      if (std::equal(results.begin(), results.end(), &expected.sums[row * cols_]))
        return fmt::format("; what came is row {} of tile {}", row, tile);
    }
  }
  return "";
}

uint32_t Scoreboard::integer_step(uint16_t a, uint16_t b, uint32_t sum) {
  const int product = static_cast<int8_t>(a) * static_cast<int8_t>(b);
  const int64_t exact = int64_t{static_cast<int32_t>(sum)} + product;
  coverage_.hit_if(product == 128 * 128, Bin::least_times_least);
  coverage_.hit_if(exact > std::numeric_limits<int32_t>::max(), Bin::wraps_upward);
  coverage_.hit_if(exact < std::numeric_limits<int32_t>::min(), Bin::wraps_downward);
  return static_cast<uint32_t>(exact);
}

uint32_t Scoreboard::float_step(DType dtype, uint16_t a, uint16_t b, uint32_t sum) {
  const float x = decode(dtype, a);
  const float y = decode(dtype, b);
  const auto start = std::bit_cast<float>(sum);
  const float result = std::fmaf(x, y, start);

  const double product = double{x} * y;
  const bool nan_operand = std::isnan(x) || std::isnan(y);
  const float least_normal = dtype == DType::fp16 ? 0x1p-14F : 0x1p-126F;
  coverage_.hit_if(nan_operand, Bin::nan_operand, dtype);
  coverage_.hit_if(std::isnan(start), Bin::nan_sum, dtype);
  coverage_.hit_if(!nan_operand && std::isnan(product), Bin::infinity_times_zero, dtype);
  coverage_.hit_if(std::isinf(product) && product == -start, Bin::infinities_cancel, dtype);
  coverage_.hit_if(std::isinf(product) && std::isfinite(start), Bin::infinite_product, dtype);
  coverage_.hit_if(std::isfinite(product) && std::isinf(start), Bin::infinite_sum, dtype);
  if (std::isfinite(product) && std::isfinite(start)) {
    coverage_.hit_if(product != 0 && std::abs(x) < least_normal, Bin::subnormal_operand, dtype);
    cover_finite_step(dtype, product, start, result);
  }
  return std::isnan(result) ? kQuietNan : std::bit_cast<uint32_t>(result);
}

void Scoreboard::cover_finite_step(DType dtype, double product, float sum, float result) {
  const double wide = product + sum;
  const bool is_exact = wide - product == sum && wide - sum == product;
  // Half-way between two floats, the first of the 29 further bits of a double is the only one set.
  const bool is_tie = is_exact && std::bit_cast<uint64_t>(wide) << 35 == uint64_t{1} << 63;
  const auto hit_if = [&](bool seen, Bin bin) { coverage_.hit_if(seen, bin, dtype); };
  hit_if(is_subnormal(sum), Bin::subnormal_sum);
  hit_if(is_subnormal(result), Bin::subnormal_result);
  hit_if(result == 0 && std::signbit(result), Bin::negative_zero);
  hit_if(product != 0 && wide == 0, Bin::cancels_to_zero);
  hit_if(result != 0 && std::abs(result) < 0x1p-20 * std::abs(product), Bin::cancels_most_bits);
  hit_if(is_tie && std::abs(result) > std::abs(wide), Bin::tie_rounds_up);
  hit_if(is_tie && std::abs(result) < std::abs(wide), Bin::tie_rounds_down);
  hit_if(product != 0 && result == sum, Bin::product_is_absorbed);
  hit_if(std::isinf(result), Bin::overflows);
  hit_if(wide != 0 && result == 0, Bin::underflows_to_zero);
  hit_if(std::abs(product) >= 0x1p128 && std::isfinite(result),
         Bin::product_beyond_fp32_comes_back);
}

}  // namespace systole
