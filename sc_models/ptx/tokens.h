#pragma once

#include <cstdint>
#include <string_view>

#include "sc_models/ptx/modifiers.h"

namespace systole::ptx {

/// Throws InputError: "line 3: `cause`".
[[noreturn]] void refuse_at(uint32_t line, std::string_view cause);

/// A place in PTX text; a copy can be read again later. A token is a name or opcode with its dots,
/// a directive, a number, a string or one sign. Whatever is amiss throws InputError.
class Tokens {
 public:
  explicit Tokens(std::string_view text) : rest_(text) { take(); }

  /// Empty at the end of the text.
  std::string_view peek() const { return token_; }
  uint32_t line() const { return line_; }
  size_t bytes_left() const { return rest_.size(); }
  bool at_name() const;
  bool at_directive() const { return token_.starts_with('.'); }

  std::string_view take();
  bool accept(std::string_view token);
  void expect(std::string_view token);
  std::string_view take_name();
  /// An integer with its sign, in two's complement.
  uint64_t take_integer();
  /// The bits of any number, for an operand of this type.
  uint64_t take_number(Type type);

  void skip_line();
  /// From an opening brace to after the one that closes it.
  void skip_braces();

  [[noreturn]] void refuse(std::string_view cause) const { refuse_at(line_, cause); }
  [[noreturn]] void refuse_token(std::string_view wanted) const;

 private:
  void skip_blanks();
  size_t token_length() const;

  std::string_view rest_, token_;
  uint32_t line_ = 1;
};

}  // namespace systole::ptx
