#include "sc_models/ptx/tokens.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <charconv>
#include <optional>

#include "sc_models/base/error.h"
#include "sc_models/base/text.h"
#include "sc_models/numerics/formats.h"

namespace systole::ptx {
namespace {

bool is_digit(char c) { return c >= '0' && c <= '9'; }
bool begins_name(char c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_' || c == '$' || c == '%';
}
bool continues_name(char c) { return begins_name(c) || is_digit(c); }

/// The letter after a leading zero, in lower case.
char prefix_of(std::string_view number) {
  return number.size() > 2 && number[0] == '0' ? static_cast<char>(number[1] | 0x20) : '\0';
}

std::optional<uint64_t> digits_of(std::string_view digits, int base) {
  uint64_t value = 0;
  const auto [end, error] = std::from_chars(digits.begin(), digits.end(), value, base);
  return error == std::errc() && end == digits.end() ? std::optional(value) : std::nullopt;
}

std::optional<uint64_t> integer_of(std::string_view number) {
  if (number.ends_with('U')) number.remove_suffix(1);
  if (prefix_of(number) == 'x') return digits_of(number.substr(2), 16);
  if (prefix_of(number) == 'b') return digits_of(number.substr(2), 2);
  return digits_of(number, number.starts_with('0') ? 8 : 10);
}

std::optional<uint64_t> exact_float_of(std::string_view number, char prefix, size_t digits) {
  if (prefix_of(number) != prefix || number.size() != 2 + digits) return std::nullopt;
  return digits_of(number.substr(2), 16);
}

uint64_t float_bits(double value, Type type) {
  if (bits_of(type) == 64) return std::bit_cast<uint64_t>(value);
  if (bits_of(type) != 16) return float_to_bits(static_cast<float>(value));
  return type == Type::bf16 ? to_bf16(value) : to_fp16(value);
}

}  // namespace

void refuse_at(uint32_t line, std::string_view cause) {
  throw InputError(fmt::format("line {}: {}", line, cause));
}

void Tokens::refuse_token(std::string_view wanted) const {
  refuse(fmt::format("expected {}, not {}", wanted,
                     token_.empty() ? "the end of the file" : in_quotes(token_)));
}

bool Tokens::at_name() const { return !token_.empty() && begins_name(token_.front()); }

void Tokens::skip_blanks() {
  while (!rest_.empty()) {
    size_t length = 1;
    if (rest_.starts_with("//")) {
      length = std::min(rest_.find('\n'), rest_.size());
    } else if (rest_.starts_with("/*")) {
      length = rest_.find("*/", 2);
      if (length == std::string_view::npos) refuse("the comment does not end");
      length += 2;
    } else if (static_cast<unsigned char>(rest_.front()) > ' ') {
      return;
    }
    line_ += static_cast<uint32_t>(std::ranges::count(rest_.substr(0, length), '\n'));
    rest_.remove_prefix(length);
  }
}

size_t Tokens::token_length() const {
  if (rest_.empty()) return 0;
  const char first = rest_.front();
  if (first == '"') return std::min(rest_.find_first_of("\"\n", 1), rest_.size() - 1) + 1;
  if (!continues_name(first) && first != '.') return 1;

  const bool is_decimal = is_digit(first) && !begins_name(prefix_of(rest_));
  size_t length = 1;
  for (; length < rest_.size(); ++length) {
    const char next = rest_[length];
    const bool signs_exponent =
        is_decimal && (next == '+' || next == '-') && (rest_[length - 1] | 0x20) == 'e';
    if (rest_.substr(length).starts_with("::")) {
      ++length;
    } else if (!continues_name(next) && !signs_exponent && (next != '.' || first == '.')) {
      break;
    }
  }
  return length;
}

std::string_view Tokens::take() {
  const std::string_view taken = token_;
  if (taken.ends_with('\n')) ++line_;  // A string without its end.
  skip_blanks();
  token_ = rest_.substr(0, token_length());
  rest_.remove_prefix(token_.size());
  return taken;
}

bool Tokens::accept(std::string_view token) {
  if (token_ != token) return false;
  take();
  return true;
}

void Tokens::expect(std::string_view token) {
  if (!accept(token)) refuse_token(in_quotes(token));
}

std::string_view Tokens::take_name() {
  if (!at_name()) refuse_token("a name");
  return take();
}

uint64_t Tokens::take_integer() {
  const bool negative = accept("-");
  const std::optional<uint64_t> value = integer_of(token_);
  if (!value) refuse_token("an integer");
  take();
  return negative ? -*value : *value;
}

uint64_t Tokens::take_number(Type type) {
  const bool negative = accept("-");
  const uint64_t sign = negative ? 1 : 0;
  std::optional<double> real;
  std::optional<uint64_t> bits;
  if (const auto single = exact_float_of(token_, 'f', 8)) {
    real = bits_to_float(static_cast<uint32_t>(*single));
    if (type != Type::f64 && bits_of(type) >= 32)
      bits = *single ^ sign << 31;  // A NaN keeps its bits.
  } else if (const auto wide = exact_float_of(token_, 'd', 16)) {
    real = std::bit_cast<double>(*wide);
    if (type != Type::f32 && bits_of(type) >= 32) bits = *wide ^ sign << 63;
  } else if (const auto whole = integer_of(token_)) {
    real = static_cast<double>(*whole);
    if (type != Type::f32 && type != Type::f64) bits = negative ? -*whole : *whole;
  } else if (!token_.empty() && is_digit(token_.front())) {
    real = parse_number(token_);
  }
  if (!real) refuse_token("a register or a number");
  take();

  return bits ? *bits : float_bits(negative ? -*real : *real, type);
}

void Tokens::skip_line() {
  for (const uint32_t line = line_; line_ == line && !token_.empty();) take();
}

void Tokens::skip_braces() {
  const uint32_t opened = line_;
  expect("{");
  for (size_t depth = 1; depth > 0;) {
    if (token_.empty()) refuse_at(opened, "the brace is never closed; is the file cut short?");
    const std::string_view token = take();
    if (token == "{") ++depth;
    if (token == "}") --depth;
  }
}

}  // namespace systole::ptx
