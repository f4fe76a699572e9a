#include "sw/ir/values.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstring>
#include <limits>
#include <numeric>

#include "sc_models/base/arithmetic.h"
#include "sc_models/numerics/packing.h"
#include "sc_models/numerics/splitmix.h"

namespace systole {
namespace {

/// Elements that are made at a time, so that they stay in the first cache.
constexpr size_t kPiece = 1024;
constexpr double kDraws = 65536;

constexpr auto kEncodings = std::to_array<std::pair<DType, Encoding>>({
    {DType::fp32, Encoding::fp32},
    {DType::fp16, Encoding::fp16},
    {DType::bf16, Encoding::bf16},
    {DType::e4m3, Encoding::e4m3},
    {DType::e5m2, Encoding::e5m2},
    {DType::int32, Encoding::int32},
    {DType::int16, Encoding::int16},
    {DType::int8, Encoding::int8},
    {DType::tf32, Encoding::fp32},
});

constexpr uint64_t in_8_bit_lanes(uint64_t value) { return value * 0x0101010101010101; }
constexpr uint64_t in_16_bit_lanes(uint64_t value) { return value * 0x0001000100010001; }
constexpr uint64_t in_32_bit_lanes(uint64_t value) { return value * 0x0000000100000001; }

/// Turns random bits into elements of the type's range, all lanes at once.
void keep_in_range(const FullRange& range, std::span<uint64_t> words) {
  constexpr unsigned kWideBits = 15;
  const auto each = [&](const auto& shaped) {
    std::ranges::transform(words, words.begin(), shaped);
  };
  switch (range.dtype) {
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
      return each([](uint64_t word) {
        return (word & in_32_bit_lanes(0x8FFFFFFF)) + in_32_bit_lanes((97 + kWideBits) << 23);
      });
    case DType::int32:  // One bit fills all those above it.
      return each([](uint64_t word) {
        const uint64_t signs = word >> kWideBits & in_32_bit_lanes(1);
        return (word & in_32_bit_lanes((1U << kWideBits) - 1)) | signs * (~0U << kWideBits);
      });
    default:
      return;
  }
}

Elements full_range_elements(const FullRange& range, uint64_t first, uint64_t count,
                             std::vector<uint8_t>& scratch) {
  const uint64_t bits = info(range.dtype).bits;
  const uint64_t skipped = first % (64 / bits);
  const uint64_t key = random_word(random_word(range.seed, 0), range.stream);
  const uint64_t all_words = ceil_div((skipped + count) * bits, 64);
  scratch.resize(std::max(all_words * 8, skipped + count));
  std::array<uint64_t, kPiece> piece;
  for (uint64_t done = 0; done < all_words; done += kPiece) {
    const auto words = std::span(piece).first(std::min(kPiece, all_words - done));
    random_words(key, first / (64 / bits) + done, words);
    keep_in_range(range, words);
    std::memcpy(&scratch[done * 8], words.data(), words.size_bytes());
  }
  if (range.dtype != DType::int4) return {range.dtype, scratch.data() + skipped * bits / 8};
  unpack_nibbles(scratch.data(), 0, skipped + count, scratch.data());
  return {DType::int8, scratch.data() + skipped};
}

/// Makes each element from a draw of 16 bits.
template <typename Number>
void draw(uint64_t key, uint64_t first, uint64_t count, uint8_t* bytes, const auto& number_of) {
  std::array<uint64_t, kPiece / 4 + 1> words;
  for (uint64_t done = 0; done < count; done += kPiece) {
    const uint64_t skipped = (first + done) % 4;
    const uint64_t size = std::min(kPiece, count - done);
    random_words(key, (first + done) / 4, std::span(words).first(ceil_div(skipped + size, 4)));
    const auto* draws = reinterpret_cast<const uint8_t*>(words.data()) + skipped * 2;
    for (uint64_t i = 0; i < size; ++i) {
      uint16_t bits;
      std::memcpy(&bits, &draws[i * sizeof bits], sizeof bits);
      const Number number = number_of(bits);
      std::memcpy(&bytes[(done + i) * sizeof number], &number, sizeof number);
    }
  }
}

int32_t saturated(double number) {
  using Limits = std::numeric_limits<int32_t>;
  return static_cast<int32_t>(std::clamp<double>(number, Limits::min(), Limits::max()));
}

Elements seeded_elements(const Seeded& seeded, uint64_t first, uint64_t count,
                         std::vector<uint8_t>& scratch) {
  scratch.resize(count * 4);
  const double step = 2 * seeded.spread / kDraws;
  const double lowest = seeded.mean - seeded.spread + step / 2;
  if (seeded.is_whole) {
    draw<int32_t>(seeded.key, first, count, scratch.data(),
                  [=](uint16_t bits) { return saturated(std::floor(lowest + step * bits)); });
    return {DType::int32, scratch.data()};
  }
  draw<float>(seeded.key, first, count, scratch.data(),
              [lowest = static_cast<float>(lowest), step = static_cast<float>(step)](
                  uint16_t bits) { return lowest + step * static_cast<float>(bits); });
  return {DType::fp32, scratch.data()};
}

Elements converted_elements(const Values& values, bool is_whole, uint64_t first, uint64_t count,
                            std::vector<uint8_t>& scratch) {
  scratch.resize(count * 4);
  std::array<double, kPiece> piece;
  for (uint64_t done = 0; done < count; done += kPiece) {
    const auto numbers = std::span(piece).first(std::min(kPiece, count - done));
    read_values(values, first + done, numbers);
    for (size_t i = 0; i < numbers.size(); ++i) {
      const int32_t bits =
          is_whole ? saturated(numbers[i]) : std::bit_cast<int32_t>(static_cast<float>(numbers[i]));
      std::memcpy(&scratch[(done + i) * sizeof bits], &bits, sizeof bits);
    }
  }
  return {is_whole ? DType::int32 : DType::fp32, scratch.data()};
}

}  // namespace

void read_values(const Values& values, uint64_t first, std::span<double> numbers) {
  if (const auto* stored = std::get_if<Stored>(&values)) {
    decode(*stored, first, numbers);
  } else if (std::holds_alternative<Ramp>(values)) {
    std::iota(numbers.begin(), numbers.end(), first);
  } else if (std::holds_alternative<Seeded>(values) || std::holds_alternative<FullRange>(values)) {
    std::vector<uint8_t> scratch;
    const Elements made = elements_of(values, first, numbers.size(), scratch);
    const auto* const same =
        std::ranges::find(kEncodings, made.dtype, &std::pair<DType, Encoding>::first);
    decode({same->second, {made.bytes, numbers.size() * bytes_of(made.dtype)}}, 0, numbers);
  } else {
    const auto* filled = std::get_if<Filled>(&values);
    std::ranges::fill(numbers, filled != nullptr ? filled->value : 0);
  }
}

Elements elements_of(const Values& values, uint64_t first, uint64_t count,
                     std::vector<uint8_t>& scratch) {
  if (const auto* seeded = std::get_if<Seeded>(&values))
    return seeded_elements(*seeded, first, count, scratch);
  if (const auto* range = std::get_if<FullRange>(&values))
    return full_range_elements(*range, first, count, scratch);
  const auto* stored = std::get_if<Stored>(&values);
  if (stored == nullptr)
    return converted_elements(values, std::holds_alternative<Ramp>(values), first, count, scratch);
  for (const auto& [dtype, encoding] : kEncodings) {
    if (encoding == stored->encoding)
      return {dtype, stored->bytes.data() + first * bytes_of(dtype)};
  }
  return converted_elements(values, !is_float(stored->encoding), first, count, scratch);
}

}  // namespace systole
