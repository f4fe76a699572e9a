#include "tests/bench/tables.h"

#include <fmt/core.h>

#include <cmath>
#include <sstream>
#include <vector>

namespace systole::bench {
namespace {

std::vector<std::string> cells_of(const std::string& line) {
  std::vector<std::string> cells;
  for (size_t at = 2, end = 0; (end = line.find(" |", at)) != std::string::npos; at = end + 3)
    cells.push_back(line.substr(at, end - at));
  return cells;
}

/// A count in full, and anything else to three digits.
std::string figure_text(double value) {
  if (value != std::floor(value)) {
    const int decimals = 2 - static_cast<int>(std::floor(std::log10(std::abs(value))));
    if (decimals > 0) return fmt::format("{:.{}f}", value, decimals);
    value = std::round(value * std::pow(10, decimals)) * std::pow(10, -decimals);
  }
  std::string text = fmt::format("{:.0f}", value);
  for (size_t at = text.size(); at > (value < 0 ? 4 : 3);) text.insert(at -= 3, ",");
  return text;
}

}  // namespace

std::string fill_tables(const std::string& page, const Measurements& measurements) {
  std::istringstream lines(page);
  std::string filled;
  std::vector<std::string> titles;
  for (std::string line; std::getline(lines, line); filled += line + '\n') {
    if (!line.starts_with('|')) titles.clear();
    if (!line.starts_with("| ")) continue;
    const std::vector<std::string> cells = cells_of(line);
    if (titles.empty()) titles = cells;
    std::string name = cells.at(0);
    std::erase(name, '`');
    const auto row = measurements.find(name);
    if (row == measurements.end()) continue;
    line = "| " + cells[0] + " |";
    for (size_t column = 1; column < titles.size(); ++column) {
      const auto figure = row->second.find(titles[column]);
      line += fmt::format(
          " {} |", figure == row->second.end() ? "not measured" : figure_text(figure->second));
    }
  }
  return filled;
}

}  // namespace systole::bench
