#include "sw/io/number_types.h"

#include <fmt/format.h>

#include <array>
#include <cerrno>
#include <charconv>
#include <cmath>
#include <cstdlib>
#include <optional>
#include <string>
#include <vector>

#include "sc_models/base/error.h"
#include "sc_models/base/text.h"
#include "sc_models/numerics/formats.h"

namespace systole {
namespace {

using Kind = NumberType::Kind;

struct NamedType {
  std::string_view name, short_name;
  NumberType type;
};

constexpr auto kTypes = std::to_array<NamedType>({
    {"bool", "bool", {Kind::boolean, 1}},
    {"int8", "i8", {Kind::signed_integer, 1}},
    {"int16", "i16", {Kind::signed_integer, 2}},
    {"int32", "i32", {Kind::signed_integer, 4}},
    {"int64", "i64", {Kind::signed_integer, 8}},
    {"uint8", "u8", {Kind::unsigned_integer, 1}},
    {"uint16", "u16", {Kind::unsigned_integer, 2}},
    {"uint32", "u32", {Kind::unsigned_integer, 4}},
    {"uint64", "u64", {Kind::unsigned_integer, 8}},
    {"float16", "f16", {Kind::ieee, 2}},
    {"bfloat16", "bf16", {Kind::brain, 2}},
    {"float32", "f32", {Kind::ieee, 4}},
    {"float64", "f64", {Kind::ieee, 8}},
});

uint64_t all_ones(NumberType type) { return ~uint64_t{0} >> (64 - 8 * type.bytes); }

bool is_hexadecimal(std::string_view word) { return word.find('x') != std::string_view::npos; }

/// Nothing if it is not a whole number below 2^64.
std::optional<uint64_t> magnitude_of(std::string_view digits) {
  const bool is_hex = digits.starts_with("0x");
  uint64_t value = 0;
  const char* const last = digits.data() + digits.size();
  const auto [end, error] =
      std::from_chars(digits.data() + (is_hex ? 2 : 0), last, value, is_hex ? 16 : 10);
  if (error == std::errc() && end == last) return value;
  const std::optional<int64_t> whole = parse_whole_number(digits);
  if (!whole || digits.starts_with('-') || digits.starts_with('+')) return std::nullopt;
  return *whole;
}

uint64_t integer_bits(const std::string& word, NumberType type) {
  const uint64_t half = all_ones(type) / 2;
  const bool has_sign = type.kind == Kind::signed_integer || type.kind == Kind::integer;
  const uint64_t most_below_zero = has_sign ? half + 1 : 0;
  uint64_t most = type.kind == Kind::signed_integer ? half : all_ones(type);
  if (type.kind == Kind::boolean) most = 1;

  if (word == "true" || word == "false") return word == "true" ? 1 : 0;
  const bool is_negative = word.starts_with('-');
  const auto magnitude = magnitude_of(word.substr(is_negative || word.starts_with('+') ? 1 : 0));
  if (!magnitude || *magnitude > (is_negative ? most_below_zero : most)) {
    throw InputError(fmt::format("a whole number from {}{} to {} is wanted, not {}",
                                 has_sign ? "-" : "", most_below_zero, most, in_quotes(word)));
  }
  return (is_negative ? -*magnitude : *magnitude) & all_ones(type);
}

/// The bits, and the value that they stand for.
std::pair<uint64_t, double> rounded(double value, NumberType type) {
  if (type.kind == Kind::brain) return {to_bf16(value), bf16_to_float(to_bf16(value))};
  if (type.bytes == 2) return {to_fp16(value), fp16_to_float(to_fp16(value))};
  if (type.bytes == 4) return {float_to_bits(static_cast<float>(value)), value};
  return {std::bit_cast<uint64_t>(value), value};
}

uint64_t float_bits(const std::string& word, NumberType type) {
  char* end = nullptr;
  errno = 0;
  // By way of a double, a float would be rounded twice.
  const double value =
      type.bytes == 4 ? std::strtof(word.c_str(), &end) : std::strtod(word.c_str(), &end);
  const bool is_extreme = errno == ERANGE;
  const std::string_view suffix = end;
  if (end == word.c_str() || (!suffix.empty() && suffix != "f")) {
    throw InputError("a number is wanted, not " + in_quotes(word));
  }
  const auto [bits, held] = rounded(value, type);
  if ((std::isinf(held) || held == 0) && (is_extreme || held != value)) {
    throw InputError(fmt::format("{} is too {} for a float of {} bits", in_quotes(word),
                                 held == 0 ? "small" : "large", 8 * type.bytes));
  }
  return bits;
}

}  // namespace

char NumberType::npy_kind() const {
  if (kind == Kind::boolean) return 'b';
  if (kind == Kind::signed_integer) return 'i';
  return kind == Kind::ieee ? 'f' : 'u';
}

NumberType number_type_called(std::string_view name) {
  std::string wanted = lower_case(trimmed(name));
  if (wanted.starts_with("fp")) wanted.erase(1, 1);  // As --dtype spells them.
  if (wanted.starts_with('s')) wanted[0] = 'i';      // As PTX does.
  std::vector<std::string_view> names;
  for (const NamedType& known : kTypes) {
    if (wanted == known.name || wanted == known.short_name) return known.type;
    names.push_back(known.name);
  }
  throw InputError(
      fmt::format("the type must be one of {}, not {}", fmt::join(names, ", "), in_quotes(name)));
}

uint64_t number_bits(std::string_view word, NumberType type) {
  const std::string text = lower_case(trimmed(word));
  if (text.starts_with("0x") && !looks_like_float(text))
    return integer_bits(text, {Kind::unsigned_integer, type.bytes});
  const bool is_float = type.kind == Kind::ieee || type.kind == Kind::brain;
  return is_float ? float_bits(text, type) : integer_bits(text, type);
}

bool looks_like_float(std::string_view word) {
  const std::string text = lower_case(trimmed(word));
  if (text == "true" || text == "false") return false;
  return text.find_first_of(is_hexadecimal(text) ? ".p" : ".en") != std::string::npos;
}

}  // namespace systole
