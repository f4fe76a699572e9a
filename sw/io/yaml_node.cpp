#include "sw/io/yaml_node.h"

#include <fmt/format.h>
#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/exceptions.h>
#include <yaml-cpp/parser.h>

#include <algorithm>
#include <charconv>
#include <map>
#include <sstream>
#include <utility>

#include "sw/io/input_file.h"

namespace systole {

struct YamlContents {
  std::vector<YamlNode> children;
  size_t written = 0;
  std::string fault;  ///< It counts only once the children are asked for.
};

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

/// From keys and values in turn.
std::vector<YamlNode> entries_of(std::vector<YamlNode> written) {
  using enum YamlNode::Kind;
  std::vector<YamlNode> all;
  std::vector<YamlNode> merged;
  std::map<std::string, size_t> lines;
  for (size_t i = 0; i + 1 < written.size(); i += 2) {
    if (written[i].kind != scalar) written[i].refuse("a key", "a word");
    YamlNode& entry = written[i + 1];
    entry.key = lower_case(trimmed(written[i].text));
    entry.line = written[i].line;
    if (const auto [first, is_new] = lines.emplace(entry.key, entry.line); !is_new) {
      refuse_line(entry.line, fmt::format("{} is set twice, first on line {}", in_quotes(entry.key),
                                          first->second));
    }
    (entry.key == "<<" ? merged : all).push_back(std::move(entry));
  }
  for (const YamlNode& source :
       !merged.empty() && merged[0].kind == list ? merged[0].children() : merged) {
    if (source.kind != map) source.refuse("'<<'", "a map or a list of maps");
    std::ranges::copy_if(source.children(), std::back_inserter(all), [&](const YamlNode& entry) {
      return lines.emplace(entry.key, entry.line).second;
    });
  }
  return all;
}

YamlContents contents_of(YamlNode::Kind kind, std::vector<YamlNode> written) {
  const size_t count = written.size();
  if (kind == YamlNode::Kind::list) return {std::move(written), count};
  try {
    return {entries_of(std::move(written)), count / 2};
  } catch (const InputError& error) {
    return {{}, count / 2, error.what()};
  }
}

/// Refuses a second document, and what no reader could walk to its end.
class YamlTree : public YAML::EventHandler {
 public:
  YamlNode root;

 private:
  using At = const YAML::Mark&;
  using Text = const std::string&;
  using Anchor = YAML::anchor_t;
  using Style = YAML::EmitterStyle::value;
  using Kind = YamlNode::Kind;

  struct Open {
    YamlNode node;
    Anchor anchor;
    uint64_t bytes_before;
    std::vector<YamlNode> written;
  };

  void OnDocumentStart(At /*at*/) override { ++documents_; }
  void OnDocumentEnd() override {}
  void OnSequenceStart(At at, Text /*tag*/, Anchor id, Style /*style*/) override {
    open(at, {Kind::list, line_of(at)}, id);
  }
  void OnMapStart(At at, Text /*tag*/, Anchor id, Style /*style*/) override {
    open(at, {Kind::map, line_of(at)}, id);
  }
  void OnSequenceEnd() override { OnMapEnd(); }
  void OnMapEnd() override {
    Open& last = open_.back();
    last.node.contents =
        std::make_shared<YamlContents>(contents_of(last.node.kind, std::move(last.written)));
    close();
  }
  void OnNull(At at, Anchor id) override {
    if (documents_ == 2) return;  // A last "---" does no harm.
    open(at, {Kind::null, line_of(at)}, id);
    close();
  }
  void OnScalar(At at, Text /*tag*/, Anchor id, Text text) override {
    if (valid_utf8(text) != text)
      refuse_line(line_of(at), "an escape gives text that is not UTF-8");
    open(at, {Kind::scalar, line_of(at), "", text}, id, kBytesOfAValue + text.size());
    close();
  }
  void OnAlias(At at, Anchor id) override {
    if (!anchors_.contains(id)) refuse_line(line_of(at), "an alias refers to what holds it");
    open(at, anchors_[id].first, YAML::NullAnchor, anchors_[id].second);
    close();
  }

  void open(At at, YamlNode node, Anchor id, uint64_t bytes = kBytesOfAValue) {
    if (documents_ > 1) refuse_line(line_of(at), "the file goes on after its first document");
    if (open_.size() > kMaxYamlDepth) refuse_nesting(line_of(at));
    open_.push_back({std::move(node), id, std::exchange(bytes_, bytes_ + bytes)});
    if (bytes_ <= kMaxExpandedBytes) return;
    refuse_line(line_of(at), "with its aliases expanded, the file is larger than the limit of " +
                                 format_bytes(kMaxExpandedBytes));
  }
  void close() {
    Open last = std::move(open_.back());
    open_.pop_back();
    if (last.anchor != YAML::NullAnchor)
      anchors_[last.anchor] = {last.node, bytes_ - last.bytes_before};
    (open_.empty() ? root : open_.back().written.emplace_back()) = std::move(last.node);
  }

  size_t documents_ = 0;
  uint64_t bytes_ = 0;
  std::vector<Open> open_;
  std::map<Anchor, std::pair<YamlNode, uint64_t>> anchors_;  ///< With their expanded bytes.
};

}  // namespace

const std::vector<YamlNode>& YamlNode::children() const {
  static const std::vector<YamlNode> none;
  if (contents && !contents->fault.empty()) throw InputError(contents->fault);
  return contents ? contents->children : none;
}

size_t YamlNode::size() const { return contents ? contents->written : 0; }

std::array<YamlNode, 2> YamlNode::both(std::string_view what, std::string_view forms) const {
  if (kind == Kind::scalar) return {*this, *this};
  if (!is_list_of(2)) refuse(what, forms);
  return {children()[0], children()[1]};
}

std::optional<YamlNode> YamlNode::find(std::string_view wanted) const {
  const std::vector<YamlNode>& entries = children();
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
  try {
    std::istringstream stream(is_json ? with_pairs_joined(text) : std::string(text));
    YamlTree tree;
    for (YAML::Parser parser(stream); parser.HandleNextDocument(tree);) {
    }
    return tree.root;
  } catch (const YAML::Exception& error) {
    const bool tabs = !is_json && text.find("\n\t") != std::string_view::npos;
    refuse_line(line_of(error.mark), "this is not valid YAML or JSON: " + printable(error.msg) +
                                         (tabs ? "; indent with spaces, not tabs" : ""));
  }
}

}  // namespace systole
