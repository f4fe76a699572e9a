#include "sc_models/numerics/encoding.h"

#include <array>
#include <cstring>

#include "sc_models/numerics/formats.h"

namespace systole {
namespace {

using Decoder = void (*)(const uint8_t* bytes, uint64_t first, std::span<double> numbers);

template <typename Bits, auto Widen = [](Bits bits) { return bits; }>
void decode_words(const uint8_t* bytes, uint64_t first, std::span<double> numbers) {
  for (size_t i = 0; i < numbers.size(); ++i) {
    Bits bits;
    std::memcpy(&bits, &bytes[(first + i) * sizeof bits], sizeof bits);
    numbers[i] = static_cast<double>(Widen(bits));
  }
}

template <int SignBit>
void decode_nibbles(const uint8_t* bytes, uint64_t first, std::span<double> numbers) {
  for (size_t i = 0; i < numbers.size(); ++i) {
    const int nibble = bytes[(first + i) / 2] >> (first + i) % 2 * 4 & 0xF;
    numbers[i] = (nibble ^ SignBit) - SignBit;
  }
}

struct EncodingRow {
  uint32_t bits;
  Decoder decoder;
};

const auto encoding_rows = std::to_array<EncodingRow>({
    {64, decode_words<double>},
    {32, decode_words<float>},
    {16, decode_words<uint16_t, fp16_to_float>},
    {16, decode_words<uint16_t, bf16_to_float>},
    {8, decode_words<uint8_t, e4m3_to_float>},
    {8, decode_words<uint8_t, e5m2_to_float>},
    {64, decode_words<int64_t>},
    {32, decode_words<int32_t>},
    {16, decode_words<int16_t>},
    {8, decode_words<int8_t>},
    {4, decode_nibbles<8>},
    {64, decode_words<uint64_t>},
    {32, decode_words<uint32_t>},
    {16, decode_words<uint16_t>},
    {8, decode_words<uint8_t>},
    {4, decode_nibbles<0>},
});

}  // namespace

uint32_t bits_of(Encoding encoding) { return encoding_rows[static_cast<size_t>(encoding)].bits; }

Stored store(Encoding encoding, std::vector<uint8_t> bytes) {
  const auto owner = std::make_shared<const std::vector<uint8_t>>(std::move(bytes));
  return {encoding, *owner, owner};
}

Stored store(std::span<const double> numbers) {
  const auto* bytes = reinterpret_cast<const uint8_t*>(numbers.data());
  return store(Encoding::fp64, {bytes, bytes + numbers.size_bytes()});
}

void decode(const Stored& stored, uint64_t first, std::span<double> numbers) {
  encoding_rows[static_cast<size_t>(stored.encoding)].decoder(stored.bytes.data(), first, numbers);
}

}  // namespace systole
