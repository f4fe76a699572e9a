#pragma once

#include <cstddef>
#include <cstdint>

// INT4 is packed two to a byte, the low nibble first. Unpacked, each is a sign-extended byte.
namespace systole {

/// Unpacks `count` values that begin at nibble `first` (0 or 1). `to` may be `from`.
inline void unpack_int4(const uint8_t* from, size_t first, size_t count, uint8_t* to) {
  for (size_t i = count; i-- > 0;) {
    const unsigned nibble = from[(first + i) / 2] >> 4 * ((first + i) % 2) & 0xF;
    to[i] = static_cast<uint8_t>((nibble ^ 8) - 8);
  }
}

/// A last nibble that is left over is zero. `to` may be `from`, or lie before it.
inline void pack_int4(const uint8_t* from, size_t count, uint8_t* to) {
  for (size_t i = 0; i < count; i += 2) {
    to[i / 2] = static_cast<uint8_t>((from[i] & 0xF) | (i + 1 < count ? from[i + 1] << 4 : 0));
  }
}

}  // namespace systole
