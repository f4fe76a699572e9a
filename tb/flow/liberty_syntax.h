#pragma once

#include <string_view>
#include <vector>

namespace systole {

/// A group, `kind (value) { children }`, or an attribute, `kind : value;` or `kind (value);`. All
/// are views of the text that was parsed.
struct LibertyNode {
  std::string_view kind;
  std::string_view value;  ///< Without its quotes.
  std::string_view text;   ///< All of it.
  std::vector<LibertyNode> children;

  /// Of the first child of that kind; empty if there is none.
  std::string_view value_of(std::string_view child_kind) const;
  bool has(std::string_view child_kind) const;
};

/// The file's `library`, down to the children of its cells' pins. Throws InputError.
LibertyNode parse_liberty(std::string_view text);

}  // namespace systole
