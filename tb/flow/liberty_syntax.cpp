#include "tb/flow/liberty_syntax.h"

#include <algorithm>

#include "sc_models/base/error.h"
#include "sc_models/base/text.h"
#include "sw/io/input_file.h"

namespace systole {
namespace {

/// The library, its cells and their pins. Deeper groups are tables, and most of the file.
constexpr int kKeptLevels = 3;
constexpr int kMostLevels = 32;

std::string_view without_quotes(std::string_view value) {
  value = trimmed(value);
  const bool is_quoted = value.starts_with('"') && value.find('"', 1) == value.size() - 1;
  return is_quoted ? value.substr(1, value.size() - 2) : value;
}

class LibertyParser {
 public:
  explicit LibertyParser(std::string_view text) : text_(text) {}

  LibertyNode library() {
    skip_blanks();
    if (!rest().starts_with("library"))
      throw InputError("this is not a Liberty file: it does not begin with `library`");
    LibertyNode library = statement(0);
    if (const size_t next = rest().find("\nlibrary"); next != std::string_view::npos) {
      at_ += next + 1;
      refuse("a second library begins; give each file with a --liberty of its own");
    }
    return library;
  }

 private:
  std::string_view rest() const { return text_.substr(at_); }

  [[noreturn]] void refuse(std::string_view cause) const {
    refuse_line(1 + std::ranges::count(text_.substr(0, at_), '\n'), cause);
  }

  void move_to(size_t place) {
    at_ = std::min(place, text_.size());
    if (rest().empty()) refuse("the file ends before its library does");
  }

  void skip_blanks() {
    move_to(text_.find_first_not_of(" \t\r\n\\;", at_));
    while (rest().starts_with("/*") || rest().starts_with("//")) {
      const std::string_view end = rest().starts_with("/*") ? "*/" : "\n";
      move_to(text_.find(end, at_ + 2));
      move_to(text_.find_first_not_of(" \t\r\n\\;", at_ + end.size()));
    }
  }

  /// Up to the first of `ends` that is not in quotes.
  std::string_view take_until(std::string_view ends) {
    const size_t start = at_;
    for (; ends.find(text_[at_]) == std::string_view::npos; move_to(at_ + 1)) {
      if (text_[at_] == '"') move_to(text_.find('"', at_ + 1));
    }
    return text_.substr(start, at_ - start);
  }

  LibertyNode statement(int level) {
    const size_t start = at_;
    LibertyNode node{.kind = trimmed(take_until(":({};"))};
    const char mark = text_[at_];
    if (mark != ':' && mark != '(') refuse("a `:` or `(` is missing after " + in_quotes(node.kind));
    move_to(at_ + 1);
    // Libraries in use leave out semicolons at the ends of lines.
    const std::string_view value = take_until(mark == ':' ? ";\n}" : ")");
    node.value = without_quotes(value.substr(0, value.find("/*")));
    size_t end = mark == ':' ? at_ : ++at_;
    skip_blanks();
    if (mark == '(' && rest().starts_with('{')) {
      read_children(node, level + 1);
      end = at_;
    }
    node.text = text_.substr(start, end - start);
    return node;
  }

  void read_children(LibertyNode& group, int level) {
    if (level > kMostLevels) refuse("groups are nested too deeply");
    ++at_;
    for (skip_blanks(); !rest().starts_with('}'); skip_blanks()) {
      LibertyNode child = statement(level);
      if (level <= kKeptLevels) group.children.push_back(std::move(child));
    }
    ++at_;
  }

  std::string_view text_;
  size_t at_ = 0;
};

}  // namespace

std::string_view LibertyNode::value_of(std::string_view child_kind) const {
  const auto child = std::ranges::find(children, child_kind, &LibertyNode::kind);
  return child == children.end() ? std::string_view() : child->value;
}

bool LibertyNode::has(std::string_view child_kind) const {
  return std::ranges::count(children, child_kind, &LibertyNode::kind) > 0;
}

LibertyNode parse_liberty(std::string_view text) { return LibertyParser(text).library(); }

}  // namespace systole
