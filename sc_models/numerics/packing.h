#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>

// Types of 4 bits are packed two to a byte, the low nibble first. Unpacked, each element is a
// sign-extended byte.
namespace systole {

/// Unpacks `count` values that begin at nibble `first` (0 or 1). `to` may be `from`.
inline void unpack_nibbles(const uint8_t* from, size_t first, size_t count, uint8_t* to) {
  // Every SIMD unit has vectors of this size.
  using ByteLanes [[gnu::vector_size(16)]] = uint8_t;
  using WordLanes [[gnu::vector_size(16)]] = uint64_t;
  const size_t in_vectors = first == 0 ? count - count % sizeof(ByteLanes) : 0;
  for (size_t i = count; i-- > in_vectors;) {
    const unsigned nibble = from[(first + i) / 2] >> 4 * ((first + i) % 2) & 0xF;
    to[i] = static_cast<uint8_t>((nibble ^ 8) - 8);
  }
  for (size_t left = in_vectors; left > 0;) {
    left -= sizeof(ByteLanes);
    uint64_t word = 0;
    std::memcpy(&word, &from[left / 2], sizeof word);
    const auto packed = std::bit_cast<ByteLanes>(WordLanes{word, 0});
    const ByteLanes nibbles = __builtin_shufflevector(packed & 0xF, packed >> 4, 0, 16, 1, 17, 2,
                                                      18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23);
    const ByteLanes extended = (nibbles ^ 8) - 8;
    std::memcpy(&to[left], &extended, sizeof extended);
  }
}

/// A last nibble that is left over is zero. `to` may be `from`, or lie before it.
inline void pack_nibbles(const uint8_t* from, size_t count, uint8_t* to) {
  for (size_t i = 0; i < count; i += 2) {
    to[i / 2] = static_cast<uint8_t>((from[i] & 0xF) | (i + 1 < count ? from[i + 1] << 4 : 0));
  }
}

}  // namespace systole
