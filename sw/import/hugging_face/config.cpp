#include "sw/import/hugging_face/config.h"

#include "sw/io/input_file.h"
#include "sw/ir/shapes.h"

namespace systole::hugging_face {

std::optional<YamlNode> Config::given(std::string_view key) const {
  const auto node = map_.find(key);
  return node && node->kind != YamlNode::Kind::null ? node : std::nullopt;
}

size_t Config::line_of(std::string_view key) const { return map_.find(key).value_or(map_).line; }

uint64_t Config::size(std::string_view key, uint64_t otherwise, uint64_t least) const {
  const auto node = given(key);
  return node ? node->whole_number(key, least, kMaxDimension) : otherwise;
}

bool Config::flag(std::string_view key, bool otherwise) const {
  const auto node = given(key);
  return node ? node->flag() : otherwise;
}

double Config::number(std::string_view key, std::optional<double> otherwise) const {
  return given(key) || !otherwise ? positive_number_in(map_.at(key), key) : *otherwise;
}

std::string Config::word(std::string_view key) const {
  const auto node = given(key);
  return node ? word_in(*node, key) : "";
}

uint64_t Config::main_size(std::string_view key, uint64_t otherwise) {
  if (!given(key)) assume(key, otherwise);
  return size(key, otherwise);
}

bool Config::main_flag(std::string_view key, bool otherwise) {
  if (!given(key)) assume(key, otherwise);
  return flag(key, otherwise);
}

uint64_t Config::nullable_size(std::string_view key, uint64_t if_absent, uint64_t if_null) {
  return map_.find(key) ? size(key, if_null) : main_size(key, if_absent);
}

std::string word_in(const YamlNode& node, std::string_view what) {
  if (node.kind != YamlNode::Kind::scalar) node.refuse(what, "a name");
  return std::string(trimmed(node.text));
}

double positive_number_in(const YamlNode& node, std::string_view what) {
  const std::optional<double> number = parse_number(node.text);
  if (!number || *number <= 0) node.refuse(what, "a number above 0");
  return *number;
}

}  // namespace systole::hugging_face
