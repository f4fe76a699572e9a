#pragma once

#include <cstdint>
#include <string_view>

// The types of a kernel's numbers and buffers, as users name them.
namespace systole {

struct NumberType {
  /// An `integer` may be signed or not, as PTX does not tell.
  enum class Kind : uint8_t { boolean, signed_integer, unsigned_integer, integer, ieee, brain };

  Kind kind;
  uint32_t bytes;

  /// NumPy's letter for it. BF16 goes as its bits.
  char npy_kind() const;
};

/// "float32" or "f32", in any letter case. Throws InputError, listing the names.
NumberType number_type_called(std::string_view name);

/// `0x` and digits alone give the bits themselves, of any type. A float is rounded to nearest even,
/// and may be `inf` or `nan`. Throws InputError for what is no number, or is out of range.
uint64_t number_bits(std::string_view word, NumberType type);

/// True of "1.5", "1e3" and "inf", but not of "15" or "0x1e".
bool looks_like_float(std::string_view word);

}  // namespace systole
