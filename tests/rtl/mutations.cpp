#include "tests/rtl/mutations.h"

#include <algorithm>
#include <map>
#include <optional>
#include <regex>

#include "sc_models/base/text.h"

namespace systole::test {
namespace {

std::optional<std::string> replacement_for(const std::string& token) {
  static const std::map<std::string, std::string> swaps{
      {"&&", "||"},    {"||", "&&"}, {"==", "!="}, {"!=", "=="},     {"<<", ">>"},    {">>", "<<"},
      {">", ">="},     {">=", ">"},  {"<", "<="},  {"<=", "<"},      {"+", "-"},      {"-", "+"},
      {"*", "+"},      {"&", "|"},   {"|", "&"},   {"^", "|"},       {"!", ""},       {"~", ""},
      {"$signed", ""}, {"'0", "'1"}, {"'1", "'0"}, {"1'b0", "1'b1"}, {"1'b1", "1'b0"}};
  if (const auto found = swaps.find(token); found != swaps.end()) return found->second;
  const bool is_number = std::isdigit(token.front()) != 0 && std::isdigit(token.back()) != 0;
  if (!is_number) return std::nullopt;
  return token.substr(0, token.size() - 1) + static_cast<char>(token.back() ^ 1);
}

bool is_logic(const std::string& code) {
  static const std::regex other(
      R"(^\s*(input|output|logic|wire|int|parameter|function|module|always|`|localparam int)\b|: g_|unused_|\.(Width|Rows|Cols)|^\s*/\*)");
  return !std::regex_search(code, other);
}

void mutate_line(const std::string& text, size_t start, std::vector<Mutation>& all) {
  static const std::regex token(
      R"(for \([^;]*;[^;]*;[^)]*\)|\[[^\]]*\]|\d+'\(|\d*'[bdh]?[0-9A-F]+|\$?\w+|&&|\|\||[=!<>]=|<<|>>|\S)");
  const std::string line = text.substr(start, text.find('\n', start) - start);
  const std::string code = line.substr(0, line.find("//"));
  if (!is_logic(code)) return;
  int depth = 0;
  for (std::sregex_iterator at(code.begin(), code.end(), token), end; at != end; ++at) {
    const std::string word = at->str();
    depth += word.ends_with('(') ? 1 : (word == ")" ? -1 : 0);
    const bool is_assignment = word == "<=" && depth <= 0;
    const bool is_repeat_count = code[at->position() + word.size()] == '{';
    const std::optional<std::string> changed = replacement_for(word);
    if (!changed || is_assignment || (is_repeat_count && std::isdigit(word.front()) != 0)) continue;
    Mutation mutation{start + at->position(), word.size(), *changed};
    mutation.changed_line = trimmed(mutation.applied_to(code, start));
    all.push_back(mutation);
  }
}

}  // namespace

std::vector<Mutation> mutations_of(const std::string& text) {
  std::vector<Mutation> all;
  // What is not synthesised checks the design and is no part of it.
  const size_t end = std::min(text.find("`ifndef SYNTHESIS"), text.size());
  for (size_t start = 0; start < end; start = std::min(text.find('\n', start), end) + 1) {
    mutate_line(text, start, all);
  }
  return all;
}

}  // namespace systole::test
