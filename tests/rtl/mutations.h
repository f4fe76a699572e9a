#pragma once

#include <string>
#include <vector>

namespace systole::test {

/// One token of a SystemVerilog file, changed.
struct Mutation {
  size_t at, length;  ///< Of the token.
  std::string replacement;
  std::string changed_line;  ///< Without its comment and indentation. It names the mutation.

  /// `text` begins at `offset` of the file.
  std::string applied_to(std::string text, size_t offset = 0) const {
    return text.replace(at - offset, length, replacement);
  }
};

/// Every change of one operator or constant in a file's logic. Declarations, indices, widths and
/// loop headers are left alone, since changing those only breaks the build; and so are
/// the `unused_` wires, which only quiet the linter.
std::vector<Mutation> mutations_of(const std::string& text);

}  // namespace systole::test
