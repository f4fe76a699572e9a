#include "tb/reference/reference_formats.h"

#include <algorithm>
#include <bit>
#include <cmath>

namespace systole::reference {
namespace {

struct FloatFormat {
  int exponent_bits;
  int fraction_bits;
  int unused_bits = 0;       ///< Below the fraction.
  bool has_infinity = true;  ///< Without, only the pattern of all ones is NaN.
  bool has_nan = true;

  int bias() const { return (1 << (exponent_bits - 1)) - 1; }
  uint32_t sign() const { return 1U << (exponent_bits + fraction_bits); }
  uint32_t infinity() const { return sign() - (1U << fraction_bits); }
};

FloatFormat format_of(DType dtype) {
  switch (dtype) {
    // clang-format off
    case DType::fp16:  return {5, 10};
    case DType::bf16:  return {8, 7};
    case DType::tf32:  return {8, 10, 13};
    case DType::e4m3:  return {4, 3, 0, false};
    case DType::e5m2:  return {5, 2};
    case DType::mxfp4: return {2, 1, 0, false, false};
    default:           return {8, 23};
      // clang-format on
  }
}

/// std::ldexp would take most of the time of reading a weight.
double two_to_the(int exponent) {
  return std::bit_cast<double>(static_cast<uint64_t>(1023 + exponent) << 52);
}

uint32_t encode_magnitude(const FloatFormat& format, double magnitude) {
  const uint32_t greatest =
      format.has_infinity ? format.infinity() : format.sign() - (format.has_nan ? 2 : 1);
  if (magnitude >= 0x1p128) return greatest;
  const int exponent = std::max(std::ilogb(magnitude), 1 - format.bias());
  const double steps = std::nearbyint(magnitude * two_to_the(format.fraction_bits - exponent));
  const uint32_t binade = exponent + format.bias() - 1;
  return std::min((binade << format.fraction_bits) + static_cast<uint32_t>(steps), greatest);
}

}  // namespace

double decode(DType dtype, uint32_t bits) {
  if (!info(dtype).is_float) {
    const int64_t sign = int64_t{1} << (info(dtype).bits - 1);
    return static_cast<double>((bits ^ sign) - sign);
  }
  if (dtype == DType::e8m0) return bits == 0xFF ? NAN : two_to_the(static_cast<int>(bits) - 127);
  const FloatFormat format = format_of(dtype);
  bits >>= format.unused_bits;
  const uint32_t rest = bits % format.sign();
  const auto field = static_cast<int>(rest >> format.fraction_bits);
  const uint32_t significand =
      rest % (1U << format.fraction_bits) + (field > 0 ? 1U << format.fraction_bits : 0);
  double magnitude =
      significand * two_to_the(std::max(field, 1) - format.bias() - format.fraction_bits);
  if (format.has_infinity && rest == format.infinity()) magnitude = INFINITY;
  if (format.has_infinity ? rest > format.infinity() : format.has_nan && rest == format.sign() - 1)
    magnitude = NAN;
  return bits >= format.sign() ? -magnitude : magnitude;
}

uint32_t encode(DType dtype, double value) {
  if (!info(dtype).is_float) {
    const auto limit = static_cast<double>(int64_t{1} << (info(dtype).bits - 1));
    const double whole =
        std::isnan(value) ? 0 : std::clamp<double>(std::nearbyint(value), -limit, limit - 1);
    return static_cast<uint32_t>(whole < 0 ? whole + 2 * limit : whole);
  }
  if (dtype == DType::e8m0)
    return std::isnan(value) ? 0xFF : std::clamp(std::ilogb(value), -127, 128) + 127;
  const FloatFormat format = format_of(dtype);
  if (std::isnan(value) && !format.has_nan) return 0;
  const uint32_t nan = format.has_infinity ? format.infinity() + (1U << (format.fraction_bits - 1))
                                           : format.sign() - 1;
  const uint32_t sign = std::signbit(value) ? format.sign() : 0;
  return (std::isnan(value) ? nan : sign + encode_magnitude(format, std::abs(value)))
         << format.unused_bits;
}

int least_exponent(DType dtype) { return 1 - format_of(dtype).bias(); }

std::vector<uint32_t> elements_of(std::span<const uint8_t> bytes, DType dtype, uint64_t cols) {
  const uint32_t bits = info(dtype).bits;
  const uint64_t pitch = (cols * bits + 7) / 8;
  std::vector<uint32_t> elements;
  elements.reserve(bytes.size() / pitch * cols);
  for (uint64_t row = 0; row < bytes.size(); row += pitch) {
    for (uint64_t at = 0; at < cols * bits; at += bits)
      elements.push_back(element_at(bytes, 8 * row + at, bits));
  }
  return elements;
}

std::vector<uint8_t> bytes_from(std::span<const uint32_t> elements, DType dtype, uint64_t cols) {
  const uint32_t bits = info(dtype).bits;
  const uint64_t pitch = (cols * bits + 7) / 8;
  std::vector<uint8_t> bytes(elements.size() / cols * pitch);
  const uint32_t* element = elements.data();
  for (uint64_t row = 0; row < bytes.size(); row += pitch) {
    for (uint64_t at = 0; at < cols * bits; at += bits, ++element) {
      for (uint32_t bit = 0; bit < bits; bit += 8) {
        bytes[row + (at + bit) / 8] |= static_cast<uint8_t>(*element >> bit << at % 8);
      }
    }
  }
  return bytes;
}

}  // namespace systole::reference
