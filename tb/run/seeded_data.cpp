#include "tb/run/seeded_data.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstring>
#include <vector>

#include "sc_models/numerics/splitmix.h"
#include "tb/reference/reference_formats.h"

namespace systole {
namespace {

constexpr uint64_t kWordBytes = 8;

constexpr uint64_t in_8_bit_lanes(uint64_t value) { return value * 0x0101010101010101; }
constexpr uint64_t in_16_bit_lanes(uint64_t value) { return value * 0x0001000100010001; }
constexpr uint64_t in_32_bit_lanes(uint64_t value) { return value * 0x0000000100000001; }

/// Turns random bits into elements of the type's range, all lanes at once.
void shape(DType dtype, unsigned bias_bits, std::span<uint64_t> words) {
  const auto each = [&](const auto& shaped) {
    std::ranges::transform(words, words.begin(), shaped);
  };
  switch (dtype) {
    case DType::fp16:  // An exponent of all ones carries into bit 15; it then loses its top bit.
      return each([](uint64_t word) {
        const uint64_t carries = (word & in_16_bit_lanes(0x7C00)) + in_16_bit_lanes(0x0400);
        return word ^ (carries & in_16_bit_lanes(0x8000)) >> 1;
      });
    case DType::e5m2:  // Likewise.
      return each([](uint64_t word) {
        const uint64_t carries = (word & in_8_bit_lanes(0x7C)) + in_8_bit_lanes(0x04);
        return word ^ (carries & in_8_bit_lanes(0x80)) >> 1;
      });
    case DType::e4m3:
      return each([](uint64_t word) {
        const uint64_t carries = (word & in_8_bit_lanes(0x7F)) + in_8_bit_lanes(0x01);
        return word ^ (carries & in_8_bit_lanes(0x80)) >> 1;
      });
    case DType::bf16:  // Five bits of exponent, on top of 112.
      return each([](uint64_t word) {
        return (word & in_16_bit_lanes(0x8FFF)) + in_16_bit_lanes(112 << 7);
      });
    case DType::tf32:
      return each([](uint64_t word) {
        return (word & in_32_bit_lanes(0x8FFFE000)) + in_32_bit_lanes(112 << 23);
      });
    case DType::fp32:
      return each([=](uint64_t word) {
        return (word & in_32_bit_lanes(0x8FFFFFFF)) + in_32_bit_lanes((97 + bias_bits) << 23);
      });
    case DType::int32:  // One bit fills all those above it.
      return each([=](uint64_t word) {
        const uint64_t signs = word >> bias_bits & in_32_bit_lanes(1);
        return (word & in_32_bit_lanes((1U << bias_bits) - 1)) | signs * (~0U << bias_bits);
      });
    default:
      return;
  }
}

double sampled_rms(DType dtype) {
  std::vector<uint8_t> bytes(16384);
  SeededTensor(dtype, 0, 0).fill(0, bytes);
  const std::vector<uint32_t> elements = reference::elements_of(bytes, dtype, 8);
  double squares = 0;
  for (const uint32_t bits : elements) squares += std::pow(reference::decode(dtype, bits), 2);
  return std::sqrt(squares / static_cast<double>(elements.size()));
}

double seeded_rms(DType dtype) {
  thread_local std::array<double, kDTypes.size()> known{};
  double& rms = known[static_cast<size_t>(dtype)];
  if (rms == 0) rms = sampled_rms(dtype);
  return rms;
}

}  // namespace

SeededTensor::SeededTensor(DType dtype, uint64_t seed, uint64_t stream, DType operand)
    : dtype_(dtype),
      key_(random_word(random_word(seed, 0), stream)),
      bias_bits_(operand == DType::int4 ? 4 : 15) {}

void SeededTensor::fill(uint64_t offset, std::span<uint8_t> bytes) const {
  std::array<uint64_t, 256> words{};
  for (size_t at = 0; at < bytes.size(); at += sizeof words) {
    random_words(key_, (offset + at) / kWordBytes, words);
    shape(dtype_, bias_bits_, words);
    std::memcpy(&bytes[at], words.data(), std::min(sizeof words, bytes.size() - at));
  }
}

float scale_for_seeded_sums(DType operand, uint64_t depth) {
  // Sums grow with the square root of their depth. A few INT8 results still saturate.
  const int growth_bits = static_cast<int>(std::bit_width(depth)) / 2;
  int product_bits = 16;
  if (operand == DType::int4) product_bits = 3;
  if (operand == DType::int8 || operand == DType::e4m3) product_bits = 7;
  return std::ldexp(1.0F, -growth_bits - product_bits);
}

float scale_for_sums(DType operand, std::optional<DType> a, std::optional<DType> b, uint64_t depth,
                     bool relu) {
  if (a == operand && b == operand) return scale_for_seeded_sums(operand, depth);
  const double output_rms = std::pow(seeded_rms(operand), 2) * scale_for_seeded_sums(operand, 1);
  const auto rms = [&](std::optional<DType> type) { return type ? seeded_rms(*type) : output_rms; };
  const double squares_left = static_cast<double>(depth) / (relu ? 2 : 1);
  return static_cast<float>(output_rms / (rms(a) * rms(b) * std::sqrt(squares_left)));
}

}  // namespace systole
