#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

namespace systole {

/// Strides are in elements.
struct CopyAxis {
  uint64_t size = 1;
  uint64_t from_stride = 0;
  uint64_t to_stride = 0;
};

inline constexpr size_t kMostCopyAxes = 8;

/// Copies a box of elements of 1, 2 or 4 bytes, at any alignment, between places that do not
/// overlap. It transposes at SIMD speed, but leaves it to the caller to fit the box to the cache.
void copy_strided(size_t element_bytes, std::span<const CopyAxis> axes, const uint8_t* from,
                  uint8_t* to);

/// Likewise from a packed type, beginning at nibble `first`, to a sign-extended byte each.
void unpack_strided(std::span<const CopyAxis> axes, const uint8_t* from, uint64_t first,
                    uint8_t* to);
/// And back. Other nibbles stay as they are.
void pack_strided(std::span<const CopyAxis> axes, const uint8_t* from, uint8_t* to, uint64_t first);

}  // namespace systole
