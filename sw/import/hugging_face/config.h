#pragma once

#include <fmt/core.h>

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "sw/io/yaml_node.h"

namespace systole::hugging_face {

/// The keys of a config.json, or of a map in it. As in Transformers, one that is null counts as
/// absent. Errors are InputErrors with the line.
class Config {
 public:
  explicit Config(YamlNode map) : map_(std::move(map)) {}

  std::optional<YamlNode> given(std::string_view key) const;
  /// That of the map, if the key is absent.
  size_t line_of(std::string_view key) const;

  uint64_t size(std::string_view key, uint64_t otherwise, uint64_t least = 1) const;
  bool flag(std::string_view key, bool otherwise) const;
  /// Above 0. Without `otherwise`, the key must be there.
  double number(std::string_view key, std::optional<double> otherwise = {}) const;
  /// Empty if it is absent.
  std::string word(std::string_view key) const;

  // The user is told of each default that changes the work, since the key's absence may be a slip.
  uint64_t main_size(std::string_view key, uint64_t otherwise);
  bool main_flag(std::string_view key, bool otherwise);
  /// For a size whose null has a meaning of its own.
  uint64_t nullable_size(std::string_view key, uint64_t if_absent, uint64_t if_null);
  void assume(std::string_view key, const auto& value) {
    assumed_.push_back(fmt::format("{} {}", key, value));
  }
  const std::vector<std::string>& assumed() const { return assumed_; }

 private:
  YamlNode map_;
  std::vector<std::string> assumed_;
};

std::string word_in(const YamlNode& node, std::string_view what);
double positive_number_in(const YamlNode& node, std::string_view what);

}  // namespace systole::hugging_face
