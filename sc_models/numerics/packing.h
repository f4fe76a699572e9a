#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>

// Types of 4 bits are packed two to a byte, the low nibble first. Unpacked, each element is a
// sign-extended byte.
namespace systole {

/// Unpacks `count` values that begin at nibble `first` (0 or 1). `to` may be `from`.
inline void unpack_nibbles(const uint8_t* from, size_t first, size_t count, uint8_t* to) {
  constexpr size_t kChunk = 32;
  const auto extended = [](unsigned nibble) { return static_cast<uint8_t>((nibble ^ 8) - 8); };
  const size_t in_chunks = first == 0 ? count / kChunk * kChunk : 0;
  for (size_t i = count; i-- > in_chunks;)
    to[i] = extended(from[(first + i) / 2] >> 4 * ((first + i) % 2) & 0xF);
  // With a copy of its source, the compiler vectorises a chunk.
  for (size_t end = in_chunks; end > 0; end -= kChunk) {
    std::array<uint8_t, kChunk / 2> packed;
    std::memcpy(packed.data(), &from[(end - kChunk) / 2], packed.size());
    uint8_t* chunk = &to[end - kChunk];
    for (size_t i = 0; i < packed.size(); ++i) {
      chunk[2 * i] = extended(packed[i] & 0xF);
      chunk[2 * i + 1] = extended(packed[i] >> 4);
    }
  }
}

/// A last nibble that is left over is zero. `to` may be `from`, or lie before it.
inline void pack_nibbles(const uint8_t* from, size_t count, uint8_t* to) {
  for (size_t i = 0; i < count; i += 2) {
    to[i / 2] = static_cast<uint8_t>((from[i] & 0xF) | (i + 1 < count ? from[i + 1] << 4 : 0));
  }
}

}  // namespace systole
