#pragma once

#include <map>
#include <string>
#include <vector>

namespace systole {

/// How much of something was reached, and what was not.
struct Covered {
  size_t points = 0;
  std::vector<std::string> missed;

  size_t reached() const { return points - missed.size(); }
  double share() const {
    return points == 0 ? 0 : static_cast<double>(reached()) / static_cast<double>(points);
  }
};

/// Verilator's line and toggle counts, merged by place in the source over instances and runs.
struct CodeCoverage {
  using Points = std::map<std::string, bool>;

  Points line_points, toggle_points;

  void merge(const CodeCoverage& other);
  Covered lines() const { return summarise(line_points); }
  Covered toggles() const { return summarise(toggle_points); }
  static Covered summarise(const Points& points);
};

/// From two coverage files of one run. What the reset did to the random bits that registers start
/// with is no toggle, so a toggle's count must have grown since.
CodeCoverage read_coverage(const std::string& at_reset, const std::string& at_end);

}  // namespace systole
