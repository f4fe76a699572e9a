#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

// Numbers as files hold them, which have more types than the device.

namespace systole {

/// Little-endian. Those of 4 bits are packed without gaps, the low nibble first.
enum class Encoding : uint8_t {
  fp64,
  fp32,
  fp16,
  bf16,
  e4m3,
  e5m2,
  int64,
  int32,
  int16,
  int8,
  int4,
  uint64,
  uint32,
  uint16,
  uint8,
  uint4
};

uint32_t bits_of(Encoding encoding);
constexpr bool is_float(Encoding encoding) { return encoding <= Encoding::e5m2; }

/// Elements that lie in a mapped file or in memory, at any alignment.
struct Stored {
  Encoding encoding = Encoding::fp32;
  std::span<const uint8_t> bytes;
  std::shared_ptr<const void> owner;  ///< Keeps `bytes` there.
};

/// Takes over `bytes`.
Stored store(Encoding encoding, std::vector<uint8_t> bytes);
/// As FP64.
Stored store(std::span<const double> numbers);

/// The elements from `first` on.
void decode(const Stored& stored, uint64_t first, std::span<double> numbers);

}  // namespace systole
