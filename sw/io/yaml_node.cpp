#include "sw/io/yaml_node.h"

#include <fmt/format.h>
#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/yaml.h>

#include <algorithm>
#include <charconv>
#include <map>
#include <sstream>
#include <utility>

#include "sw/io/input_file.h"

namespace systole {
namespace {

constexpr size_t kMaxYamlDepth = 32;
constexpr uint64_t kMaxExpandedBytes = 128 * kKiB * kKiB;
constexpr uint64_t kBytesOfAValue = 100;  ///< Besides its text.

size_t line_of(const YAML::Mark& mark) { return std::max(mark.line, 0) + 1; }

[[noreturn]] void refuse_nesting(size_t line) {
  refuse_line(line, fmt::format("nesting is deeper than the limit of {}", kMaxYamlDepth));
}

/// yaml-cpp scans to the end of nested brackets before its first event, at 200 bytes of memory for
/// each. The margin is for brackets in comments and names, which this cannot tell from real ones.
void check_brackets(std::string_view text) {
  constexpr size_t kMargin = 10'000;
  size_t line = 1;
  size_t depth = 0;
  for (const char letter : text) {
    if (letter == '\n') ++line;
    if (letter == '[' || letter == '{') ++depth;
    if ((letter == ']' || letter == '}') && depth > 0) --depth;
    if (depth > kMaxYamlDepth + kMargin) refuse_nesting(line);
  }
}

/// The value of a leading `\uXXXX`, or else 0.
uint32_t escaped_unit(std::string_view text) {
  uint32_t unit = 0;
  if (text.size() >= 6 && text.starts_with("\\u"))
    std::from_chars(&text[2], &text[5] + 1, unit, 16);
  return unit;
}

/// JSON escapes a character past U+FFFF as a UTF-16 pair, for which YAML has one long escape.
std::string with_pairs_joined(std::string_view json) {
  std::string yaml;
  while (!json.empty()) {
    const uint32_t high = escaped_unit(json) - 0xD800;
    const uint32_t low = high < 0x400 ? escaped_unit(json.substr(6)) - 0xDC00 : 0x400;
    const bool is_pair = low < 0x400;
    const size_t plain = json.starts_with("\\\\") ? 2 : 1;
    yaml +=
        is_pair ? fmt::format("\\U{:08X}", 0x10000 + (high << 10) + low) : json.substr(0, plain);
    json.remove_prefix(is_pair ? 12 : plain);
  }
  return yaml;
}

/// Refuses what YAML::Load() would drop, and what no reader could walk to its end.
class YamlLimits : public YAML::EventHandler {
  using At = const YAML::Mark&;
  using Text = const std::string&;
  using Anchor = YAML::anchor_t;
  using Style = YAML::EmitterStyle::value;

  void OnDocumentStart(At /*at*/) override { ++documents_; }
  void OnDocumentEnd() override {}
  void OnSequenceStart(At at, Text /*tag*/, Anchor id, Style /*style*/) override { open(at, id); }
  void OnMapStart(At at, Text /*tag*/, Anchor id, Style /*style*/) override { open(at, id); }
  void OnSequenceEnd() override { close(); }
  void OnMapEnd() override { close(); }
  void OnNull(At at, Anchor id) override {
    if (documents_ != 2) OnScalar(at, "", id, "");  // A last "---" does no harm.
  }
  void OnScalar(At at, Text /*tag*/, Anchor id, Text text) override {
    if (valid_utf8(text) != text)
      refuse_line(line_of(at), "an escape gives text that is not UTF-8");
    open(at, id, kBytesOfAValue + text.size());
    close();
  }
  void OnAlias(At at, Anchor id) override {
    if (!sizes_.contains(id)) refuse_line(line_of(at), "an alias refers to what holds it");
    open(at, YAML::NullAnchor, sizes_[id]);
    close();
  }

  void open(At at, Anchor id, uint64_t bytes = kBytesOfAValue) {
    if (documents_ > 1) refuse_line(line_of(at), "the file goes on after its first document");
    if (starts_.size() > kMaxYamlDepth) refuse_nesting(line_of(at));
    starts_.emplace_back(id, std::exchange(bytes_, bytes_ + bytes));
    if (bytes_ <= kMaxExpandedBytes) return;
    refuse_line(line_of(at), "with its aliases expanded, the file is larger than the limit of " +
                                 format_bytes(kMaxExpandedBytes));
  }
  void close() {
    sizes_[starts_.back().first] = bytes_ - starts_.back().second;
    starts_.pop_back();
  }

  size_t documents_ = 0;
  uint64_t bytes_ = 0;
  std::vector<std::pair<Anchor, uint64_t>> starts_;
  std::map<Anchor, uint64_t> sizes_;
};

YamlNode view_of(const YAML::Node& node, const YAML::Node& key = YAML::Node()) {
  using enum YamlNode::Kind;
  const YamlNode::Kind collection = node.IsSequence() ? list : null;
  const YamlNode::Kind kind = node.IsMap() ? map : collection;
  return {node.IsScalar() ? scalar : kind, line_of((key.IsScalar() ? key : node).Mark()),
          lower_case(trimmed(key.Scalar())), node.Scalar(), std::make_shared<YAML::Node>(node)};
}

}  // namespace

std::vector<YamlNode> YamlNode::children() const {
  std::vector<YamlNode> all;
  if (kind == Kind::list) {
    for (const YAML::Node& item : *node) all.push_back(view_of(item));
  }
  if (kind != Kind::map) return all;
  std::map<std::string, size_t> lines;
  std::vector<YamlNode> merged;
  for (const auto& pair : *node) {
    if (!pair.first.IsScalar()) view_of(pair.first).refuse("a key", "a word");
    YamlNode entry = view_of(pair.second, pair.first);
    if (const auto [first, is_new] = lines.emplace(entry.key, entry.line); !is_new) {
      refuse_line(entry.line, fmt::format("{} is set twice, first on line {}", in_quotes(entry.key),
                                          first->second));
    }
    (entry.key == "<<" ? merged : all).push_back(std::move(entry));
  }
  if (!merged.empty() && merged[0].kind == Kind::list) merged = merged[0].children();
  for (const YamlNode& source : merged) {
    if (source.kind != Kind::map) source.refuse("'<<'", "a map or a list of maps");
    std::ranges::copy_if(source.children(), std::back_inserter(all), [&](const YamlNode& entry) {
      return lines.emplace(entry.key, entry.line).second;
    });
  }
  return all;
}

size_t YamlNode::size() const { return node ? node->size() : 0; }

std::array<YamlNode, 2> YamlNode::both(std::string_view what, std::string_view forms) const {
  if (kind == Kind::scalar) return {*this, *this};
  if (!is_list_of(2)) refuse(what, forms);
  return {children()[0], children()[1]};
}

std::optional<YamlNode> YamlNode::find(std::string_view wanted) const {
  const std::vector<YamlNode> entries = children();
  const auto found = std::ranges::find(entries, wanted, &YamlNode::key);
  return found == entries.end() ? std::nullopt : std::optional(*found);
}

YamlNode YamlNode::at(std::string_view wanted) const {
  if (const auto found = find(wanted)) return *found;
  refuse_line(line, fmt::format("'{}' is missing", wanted));
}

void YamlNode::expect_keys(std::string_view what,
                           std::initializer_list<std::string_view> keys) const {
  if (kind != Kind::map)
    refuse(what, fmt::format("a map with keys among {}", fmt::join(keys, ", ")));
  for (const YamlNode& entry : children()) {
    if (std::ranges::find(keys, entry.key) != keys.end()) continue;
    refuse_line(entry.line, fmt::format("unknown key {}; did you mean '{}'? The keys of {} are {}",
                                        in_quotes(entry.key), nearest(entry.key, keys), what,
                                        fmt::join(keys, ", ")));
  }
}

std::string YamlNode::word() const {
  if (kind != Kind::scalar) refuse(key.empty() ? "an entry" : key, "one value");
  return text;
}

std::vector<std::string> YamlNode::words() const {
  if (kind != Kind::list) return {word()};
  std::vector<std::string> all(size());
  std::ranges::transform(children(), all.begin(), &YamlNode::word);
  return all;
}

uint64_t YamlNode::whole_number(std::string_view what, uint64_t least, uint64_t most) const {
  const std::optional<int64_t> value = parse_whole_number(text);
  if (!value || std::cmp_less(*value, least) || std::cmp_greater(*value, most)) {
    refuse(what, fmt::format("a whole number from {} to {}", least, most));
  }
  return *value;
}

bool YamlNode::flag() const {
  const std::optional<bool> value = parse_flag(text);
  if (!value) refuse(key, "true or false");
  return *value;
}

void YamlNode::refuse(std::string_view what, std::string_view wanted) const {
  const std::array<std::string, 4> by_kind{"empty", in_quotes(text),
                                           fmt::format("a list of {}", size()), "a map"};
  refuse_line(line, fmt::format("{} must be {}, not {}", what, wanted,
                                by_kind.at(static_cast<size_t>(kind))));
}

YamlNode parse_yaml(std::string_view text) {
  // yaml-cpp overlooks a quote that is never closed if the text ends in white space.
  text = text.substr(0, text.find_last_not_of(" \t\n") + 1);
  check_brackets(text);
  const bool is_json = trimmed(text).starts_with('{');
  const std::string yaml = is_json ? with_pairs_joined(text) : std::string(text);
  try {
    std::istringstream stream(yaml);
    YamlLimits limits;
    for (YAML::Parser parser(stream); parser.HandleNextDocument(limits);) {
    }
    return view_of(YAML::Load(yaml));
  } catch (const YAML::Exception& error) {
    const bool tabs = !is_json && text.find("\n\t") != std::string_view::npos;
    refuse_line(line_of(error.mark), "this is not valid YAML or JSON: " + printable(error.msg) +
                                         (tabs ? "; indent with spaces, not tabs" : ""));
  }
}

}  // namespace systole
