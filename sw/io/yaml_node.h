#pragma once

#include <array>
#include <cstdint>
#include <initializer_list>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace systole {

/// A value of a YAML document, cheap to copy. Its functions throw InputError, giving the line.
struct YamlNode {
  enum class Kind : uint8_t { null, scalar, list, map };

  Kind kind = Kind::null;
  size_t line = 1;  ///< Of the key, where there is one.
  std::string key;  ///< In lower case; empty except in a map.
  std::string text;
  std::shared_ptr<const struct YamlContents> contents;  ///< Of a list or a map.

  /// The items of a list, or the entries of a map with `<<` merged. Refuses a key given twice.
  const std::vector<YamlNode>& children() const;
  /// Counts them as they are written, so it also serves for a map of data whose keys may repeat.
  size_t size() const;
  bool is_list_of(size_t count) const { return kind == Kind::list && size() == count; }
  /// The two items of a list, or one value that stands for both.
  std::array<YamlNode, 2> both(std::string_view what, std::string_view forms) const;
  /// Nothing if this is not a map with that key.
  std::optional<YamlNode> find(std::string_view wanted) const;
  YamlNode at(std::string_view wanted) const;
  /// Refuses all but a map of these keys, suggesting the nearest.
  void expect_keys(std::string_view what, std::initializer_list<std::string_view> keys) const;

  std::string word() const;
  /// A list of values, or one that stands for a list.
  std::vector<std::string> words() const;
  uint64_t whole_number(std::string_view what, uint64_t least, uint64_t most) const;
  bool flag() const;
  /// "line 3: `what` must be `wanted`, not ...".
  [[noreturn]] void refuse(std::string_view what, std::string_view wanted) const;
};

/// Reads one document of YAML or JSON, which is finite and small with its aliases expanded.
YamlNode parse_yaml(std::string_view text);

}  // namespace systole
