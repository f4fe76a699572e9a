#include "tb/verilated/code_coverage.h"

#include <fmt/core.h>

#include <sstream>

namespace systole {
namespace {

/// A line is  C '\1KEY\2VALUE\1KEY\2VALUE...' COUNT
std::string_view field(std::string_view line, std::string_view key) {
  const std::string mark = fmt::format("\1{}\2", key);
  const size_t at = line.find(mark);
  if (at == std::string_view::npos) return {};
  line.remove_prefix(at + mark.size());
  return line.substr(0, line.find_first_of("\1'"));
}

}  // namespace

CodeCoverage read_coverage(const std::string& at_reset, const std::string& at_end) {
  CodeCoverage coverage;
  std::istringstream earlier_lines(at_reset);
  std::istringstream lines(at_end);
  for (std::string line, earlier; std::getline(lines, line);) {
    std::getline(earlier_lines, earlier);
    if (!line.starts_with("C '")) continue;
    const bool is_toggle = field(line, "page").starts_with("v_toggle");
    const std::string place = fmt::format("{}:{}:{} {}", field(line, "f"), field(line, "l"),
                                          field(line, "n"), field(line, "o"));
    (is_toggle ? coverage.toggle_points : coverage.line_points)[place] |=
        !line.ends_with(" 0") && !(is_toggle && line == earlier);
  }
  return coverage;
}

void CodeCoverage::merge(const CodeCoverage& other) {
  for (const auto& [place, reached] : other.line_points) line_points[place] |= reached;
  for (const auto& [place, reached] : other.toggle_points) toggle_points[place] |= reached;
}

Covered CodeCoverage::summarise(const Points& points) {
  Covered covered{points.size()};
  for (const auto& [place, reached] : points) {
    if (!reached) covered.missed.push_back(place);
  }
  return covered;
}

}  // namespace systole
