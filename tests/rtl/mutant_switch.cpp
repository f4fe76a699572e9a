#include "tests/rtl/mutant_switch.h"

#include <fmt/core.h>

#include <algorithm>
#include <regex>

namespace systole::test {
namespace {

/// Blanks comments, and what is worked out at elaboration. Everything else keeps its place.
std::string code_that_runs(std::string text) {
  for (const char* pattern :
       {"//.*", R"(\b(localparam|parameter)\b[^;]*)", R"(\bfor \([^;]*;[^;]*;[^)]*\))",
        R"(\bfunction automatic int\b[^]*?endfunction)"}) {
    const std::regex idle(pattern);
    for (std::smatch found; std::regex_search(text, found, idle);)
      std::fill_n(text.begin() + found.position(), found.length(), ' ');
  }
  return text;
}

/// The first semicolon from `begin` on, or the first bracket that it has not opened.
size_t end_of_expression(const std::string& code, size_t begin) {
  int depth = 0;
  for (size_t at = begin; at < code.size(); ++at) {
    depth += code[at] == '(' ? 1 : (code[at] == ')' ? -1 : 0);
    if (depth < 0 || code[at] == ';') return at;
  }
  return code.size();
}

}  // namespace

std::string mutant_package() {
  return fmt::format(
      "package systole_mutant_pkg;\n"
      "  int chosen = $c32(\"std::atoi(std::getenv(\\\"{}\\\"))\");\n"
      "endpackage\n",
      kMutantVariable);
}

SwitchedFile::SwitchedFile(std::string text) : text_(std::move(text)) {
  const std::string code = code_that_runs(text_);
  static const std::regex opening(R"(\b(if |case |need)\(|\.\w+_n?i *\(|\s[<&|]?=(?=\s))");
  size_t end = 0;
  for (std::sregex_iterator at(code.begin(), code.end(), opening), none; at != none; ++at) {
    const auto begin = static_cast<size_t>(at->position() + at->length());
    if (begin < end) continue;
    end = end_of_expression(code, begin);
    if (!code.substr(end).starts_with(") begin : g_")) expressions_.push_back({begin, end});
  }
}

bool SwitchedFile::add(const Mutation& mutation, size_t number) {
  // One unsigned choice would make the others so too.
  if (text_.substr(mutation.at, mutation.length) == "$signed") return false;
  const auto host = std::ranges::find_if(expressions_, [&](const Expression& expression) {
    return expression.begin <= mutation.at && mutation.at < expression.end;
  });
  if (host != expressions_.end()) host->mutants.emplace_back(number, mutation);
  return host != expressions_.end();
}

std::string SwitchedFile::text() const {
  std::string text;
  size_t copied = 0;
  for (const auto& [begin, end, mutants] : expressions_) {
    if (mutants.empty()) continue;
    const std::string sound = text_.substr(begin, end - begin);
    text += text_.substr(copied, begin - copied) + '(';
    for (const auto& [number, mutation] : mutants) {
      text += fmt::format("systole_mutant_pkg::chosen == {} ? ({}) : ", number,
                          mutation.applied_to(sound, begin));
    }
    text += fmt::format("({}))", sound);
    copied = end;
  }
  return text + text_.substr(copied);
}

}  // namespace systole::test
