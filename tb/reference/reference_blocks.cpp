#include "tb/reference/reference_blocks.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>

#include "tb/reference/reference_formats.h"

namespace systole::reference {
namespace {

using Factors = std::span<const Factor>;
using Method = MmaDatapath::Method;

/// So low that a product with a zero never has the largest exponent.
constexpr int kExponentOfZero = -10000;

float tensor_core_nan() { return std::bit_cast<float>(0x7FFFFFFFU); }

int exponent_of(float value, int least) {
  return value == 0 || !std::isfinite(value) ? kExponentOfZero : std::max(std::ilogb(value), least);
}

float aligned_block(const MmaDatapath& datapath, Factors a, Factors b, float c) {
  int top = std::max(exponent_of(c, -126), datapath.least_exponent);
  double plain = c;
  for (size_t i = 0; i < a.size(); ++i) {
    top = std::max(top, a[i].exponent + b[i].exponent);
    plain += double{a[i].value} * b[i].value;
  }
  if (!std::isfinite(plain))
    return std::isnan(plain) ? tensor_core_nan() : static_cast<float>(plain);

  // No product is this small, so the limit only keeps a block of zeros within FP64's range.
  const double units = std::ldexp(1.0, static_cast<int>(datapath.kept_bits) - std::max(top, -400));
  auto total = static_cast<int64_t>(c * units);
  for (size_t i = 0; i < a.size(); ++i)
    total += static_cast<int64_t>(double{a[i].value} * b[i].value * units);

  const double sum = static_cast<double>(total) / units;
  const double step =
      std::ldexp(1.0, std::max(std::ilogb(sum), -126) - static_cast<int>(datapath.result_bits));
  const bool truncates = datapath.rounding == MmaRounding::truncate;
  const double result = step * (truncates ? std::trunc(sum / step) : std::nearbyint(sum / step));
  if (std::abs(result) >= 0x1p128) return result > 0 ? INFINITY : -INFINITY;
  return result == 0 ? 0 : static_cast<float>(result);
}

/// Pairs of products go to the two blocks in turn.
float two_fp16_blocks(const MmaDatapath& datapath, Factors a, Factors b, float c) {
  float products = 0;
  for (const size_t turn : {0, 1}) {
    std::array<Factor, 16> x{};
    std::array<Factor, 16> y{};
    size_t count = 0;
    for (size_t i = 0; i < a.size(); ++i) {
      if (i / 2 % 2 != turn) continue;
      x.at(count) = a[i];
      y.at(count++) = b[i];
    }
    products = aligned_block(datapath, {x.data(), count}, {y.data(), count}, products);
  }
  return std::isnan(c + products) ? tensor_core_nan() : c + products;
}

float integer_block(Factors a, Factors b, float c) {
  int products = 0;
  for (size_t i = 0; i < a.size(); ++i) products += static_cast<int>(a[i].value * b[i].value);
  return std::isnan(c) ? std::bit_cast<float>(0x7FC00000U) : c + static_cast<float>(products);
}

}  // namespace

Factor factor_of(const MmaDatapath& datapath, float value) {
  const bool as_fp16 = datapath.method == Method::two_fp16_blocks;
  return {value, exponent_of(value, least_exponent(as_fp16 ? DType::fp16 : datapath.operand))};
}

float sum_in_blocks(const MmaDatapath& datapath, Factors a, Factors b, float c) {
  for (size_t first = 0; first < a.size(); first += datapath.block_length) {
    const size_t count = std::min<size_t>(datapath.block_length, a.size() - first);
    const Factors x = a.subspan(first, count);
    const Factors y = b.subspan(first, count);
    if (datapath.method == Method::aligned_blocks) c = aligned_block(datapath, x, y, c);
    if (datapath.method == Method::two_fp16_blocks) c = two_fp16_blocks(datapath, x, y, c);
    if (datapath.method == Method::integer_blocks) c = integer_block(x, y, c);
  }
  return c;
}

}  // namespace systole::reference
